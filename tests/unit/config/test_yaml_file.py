"""How YAML's values are read and written."""

import pytest
import yaml

from evalmake.config.yaml_file import read_yaml, write_yaml

TEXT = ["no", "007", "0o7", "0x1f", "12e345", "0.1_2", ".inf", "2024-01-01", "1:30", "=", "._"]


def test_ids_and_dates_are_text_and_plain_numbers_are_numbers(tmp_path):
    file = tmp_path / "a.yaml"
    file.write_text(f"a: [{', '.join(TEXT)}]\nb: [1e-3, 1_000, -2, .5]\nc: {{url: http://a:1/v1}}")
    assert read_yaml(file).values == {
        "a": TEXT,
        "b": [0.001, 1000, -2, 0.5],
        "c": {"url": "http://a:1/v1"},
    }


def test_merged_keys_can_be_overridden_and_each_key_has_its_line(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  y: 3\n")
    document = read_yaml(tmp_path / "a.yaml")
    assert document.values["b"] == {"x": 1, "y": 3}
    assert document.places["b", "y"].endswith("a.yaml, line 4")


@pytest.mark.parametrize(
    "read", [lambda f: read_yaml(f).values, lambda f: yaml.safe_load(f.open())]
)
def test_written_text_stays_text_for_yaml_of_both_versions(tmp_path, read):
    values = {"a": [*TEXT, "1e3", "😀 東京", "a\u2028b"]}
    write_yaml(tmp_path / "a.yaml", values, "heading")
    assert read(tmp_path / "a.yaml") == values
