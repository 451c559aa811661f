"""The config as people write it, and its mistakes."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from evalmake.config.experiment import Experiment
from evalmake.config.loading import load_config
from evalmake.config.schema import json_schema
from evalmake.config.yaml_file import read_yaml, write_yaml
from evalmake.errors import ConfigError
from project import CHECKOUT

pytestmark = pytest.mark.usefixtures("here")
SHIPPED = [CHECKOUT / "config/config.yaml", *sorted((CHECKOUT / "config/examples").glob("*.yaml"))]
TASK = "  t:\n    data: my rows.csv\n    prompt: '{{ q }}'\n    scorer: none\n"


def load(task="", top="", models="  m: lab/model\n", encoding="utf-8", end="\n"):
    Path("my rows.csv").touch()
    text = f"models:\n{models}tasks:\n{TASK}{task}{top}"
    Path("config.yaml").write_bytes(text.replace("\n", end).encode(encoding))
    return load_config([Path("config.yaml")]).experiment


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_mean_what_people_mean(encoding, monkeypatch):
    monkeypatch.setenv("HOME", "/home/a b")
    task = "    sampling: {temperature: 1e-3, stop: no}\n    choices: [yes, no, 007]\n"
    models = "  モデル 1.5: ~/run\n  2024: lab/model\n  हिन्दी: lab/model\n"
    found = load(task, "deterministic: no\nsalt: 2024-01-01\n", models, encoding, "\r\n")
    assert (found.tasks["t"].sampling.temperature, found.tasks["t"].sampling.stop) == (
        0.001,
        ["no"],
    )
    assert found.tasks["t"].choices == ["yes", "no", "007"]
    assert (found.deterministic, found.salt) == (False, "2024-01-01")
    assert {n: m.path for n, m in found.models.items()} == {
        "モデル 1.5": "/home/a b/run",
        "2024": "lab/model",
        "हिन्दी": "lab/model",
    }


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"task": "    scorer: number\n"}, r"line 8.*scorer.*line 7|line 8.*twice|line 8.*already"),
        ({"task": "    limit:\u00a01\n    mode: qa\n"}, r"no-break spaces"),
        ({"task": "\tlimit: 1\n"}, r"line 8.*tabs"),
        ({"task": "    target: {{ a }}\n"}, r"line 8.*in quotes"),
        ({"task": "    sampling: {temprature: 1}\n"}, r"line 8.*temprature.*'temperature'"),
        ({"task": "    sampling: {n: 4}\n"}, r"sampling.n.*temperature"),
        ({"task": "    sampling: {top_p: 1.5}\n"}, r"sampling.top_p.*1.5"),
        ({"task": "    export: pairs\n"}, r"export.*need a scorer"),
        ({"top": "baseline: n\n"}, r"line 8: baseline.*\bm\b"),
        ({"models": "  a/b: lab/model\n"}, r"line 2.*cannot be a name"),
        ({"models": "  ..: lab/model\n"}, r"line 2.*cannot be a name"),
        ({"models": "  $(id): lab/model\n"}, r"line 2.*cannot be a name"),
        ({"models": "  m: {path: a, gpus: auto}\n"}, r"gpu_memory_gb"),
        ({"top": "loadtests: {a: {model: m, task: t, scenario: server}}\n"}, r"target_qps"),
        ({"task": "  humaneval: {}\n"}, r"allow_code_execution"),
        ({"task": "  gsm8: {}\n"}, r"'gsm8k'"),
        (
            {"task": "  j: {extends: gsm8k, scorer: {name: judge, model: m, rubrik: x}}\n"},
            r"line 8: tasks.j.scorer.*rubrik.*'rubric'",
        ),
        (
            {
                "task": "    sampling: {structured_outputs: {regex: a}}\n",
                "models": "  m: {path: a, engine: transformers}\n",
            },
            r"structured_outputs.*vllm",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_with_its_place(written, said):
    with pytest.raises(ConfigError, match=f"(?i){said}"):
        load(**written)


def test_a_built_in_is_overridden_key_by_key_and_a_users_file_sits_beside_it():
    Path("tasks").mkdir()
    Path("tasks/short.yaml").write_text("extends: gsm8k\nsampling: {max_tokens: 9}\n")
    found = load("  short: {data: my rows.csv, fewshot: 2, sampling: {stop: [x]}}\n").tasks["short"]
    assert (found.sampling.max_tokens, found.sampling.stop, found.fewshot.n) == (9, ["x"], 2)
    assert (found.data.hub, found.fewshot.data.hub) == (None, "openai/gsm8k")


def test_written_yaml_reads_back_the_same():
    values = {
        "a": ["1e3", "no", "007", "~", "1_0", "a\n b ", "\x85", 1e-7, 1e22, None, "<<"],
        "1": 1,
    }
    write_yaml(Path("lock.yaml"), values, "heading")
    assert (
        read_yaml(Path("lock.yaml")).values
        == values
        == yaml.safe_load(Path("lock.yaml").read_text())
    )


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.name)
def test_shipped_configs_are_valid_and_fit_the_schema(file, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    assert load_config([file]).experiment.tasks
    jsonschema.validate(read_yaml(file).values, json_schema())


def test_the_schema_is_current_and_catches_a_misspelling():
    assert json.loads((CHECKOUT / "config/schema.json").read_text()) == json_schema(), "make schema"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"models": {"m": "a"}, "tasks": {"t": {"promt": ""}}}, json_schema())


def test_every_key_is_documented():
    text, schema = (CHECKOUT / "config/README.md").read_text(), Experiment.model_json_schema()
    private = ("Lock", "LockedCell", "Message")
    sections = [schema, *(v for k, v in schema["$defs"].items() if k not in private)]
    keys = {key for section in sections for key in section["properties"]}
    assert sorted(key for key in keys if f"`{key}`" not in text) == []


@pytest.mark.parametrize(("release", "options"), [("0.1.0", {"keep_spaces": True}), ("0.2.0", {})])
def test_the_first_releases_lock_joins_a_choice_as_that_release_did(release, options):
    task = "  u: {data: my rows.csv, prompt: q, target: a, scorer: likelihood}\n"
    found = load(task, f"lock: {{version: 1, libraries: {{evalmake: {release}}}}}\n")
    (scorer,) = found.tasks["u"].scorer
    assert scorer.model_dump(exclude_unset=True) == {"name": "likelihood"} | options
