"""A later config file, or `--config`, over an earlier file."""

from pathlib import Path

import pytest
import yaml

from evalmake.config.loading import load_config
from evalmake.errors import ConfigError

pytestmark = pytest.mark.usefixtures("here")
TASKS = {"gsm8k": {"limit": 7, "fewshot": {"n": 2, "seed": 9}}, "mmlu": {"fewshot": 1}}


def tasks(later, as_file):
    Path("a.yaml").write_text(yaml.safe_dump({"models": {"m": "lab/model"}, "tasks": TASKS}))
    Path("b.yaml").write_text(yaml.safe_dump({"tasks": later}))
    files = [Path("a.yaml"), Path("b.yaml")] if as_file else [Path("a.yaml")]
    return load_config(files, {} if as_file else {"tasks": later}).experiment.tasks


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("later", "names", "shots"),
    [
        (["gsm8k"], ["gsm8k"], 2),
        (["piqa", "gsm8k"], ["piqa", "gsm8k"], 2),
        ({"gsm8k": None}, ["gsm8k", "mmlu"], 2),
        ({"gsm8k": {"fewshot": 4}}, ["gsm8k", "mmlu"], 4),
    ],
)
def test_a_task_that_is_named_again_keeps_its_settings(later, names, shots, as_file):
    found = tasks(later, as_file)
    gsm8k = found["gsm8k"]
    assert (list(found), gsm8k.limit, gsm8k.fewshot.n, gsm8k.fewshot.seed) == (names, 7, shots, 9)


def test_a_number_of_shots_survives_another_key_of_fewshot():
    assert tasks({"mmlu": {"fewshot": {"seed": 3}}}, as_file=True)["mmlu"].fewshot.n == 1


def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file():
    with pytest.raises(ConfigError, match=r"^--config: tasks\.gsm8k\.limit: must be"):
        tasks({"gsm8k": {"limit": "few"}}, as_file=False)
