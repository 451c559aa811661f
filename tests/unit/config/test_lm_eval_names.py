"""Naming lm-eval's tasks, and what is said to who names one wrongly."""

from pathlib import Path

import pytest
import yaml

from evalmake.api.selection import Selection
from evalmake.config.loading import load_config
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.tasks.lm_eval.search import search

# The first use on a machine reads all of lm-eval's YAML files.
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here")]
OWN = "task: mine\ndataset_path: json\ndoc_to_text: !function code.text\n"


def write_config(tasks):
    Path("config.yaml").write_text(yaml.safe_dump({"models": {"m": "lab/m"}, "tasks": tasks}))
    return [Path("config.yaml")]


def named(files):
    return {name: task.lm_eval for name, task in load_config(files).experiment.tasks.items()}


def test_the_short_form_names_a_task_a_group_a_tag_or_a_file():
    Path("file.yaml").write_text(OWN)
    entries = ["lm_eval:gsm8k", "lm_eval:mmlu", "lm_eval:ai2_arc", "lm_eval:file.yaml", "piqa"]
    expected = {"gsm8k": "gsm8k", "mmlu": "mmlu", "ai2_arc": "ai2_arc", "file": "file.yaml"}
    assert named(write_config(entries)) == expected | {"piqa": None}


def test_the_command_line_keeps_the_settings_of_the_same_task_only():
    Path("file.yaml").write_text(OWN)
    files = write_config({"gsm8k": {"limit": 3}, "copa": {"lm_eval": "copa", "limit": 4}})
    asked = ["lm_eval:gsm8k", "lm_eval:copa", "lm_eval:file.yaml"]
    tasks = load_config(Selection(files, tasks=asked).write_overlays()).experiment.tasks
    assert {name: (task.lm_eval, task.limit) for name, task in tasks.items()} == {
        "gsm8k": ("gsm8k", None),
        "copa": ("copa", 4),
        "file": ("file.yaml", None),
    }


def test_variants_and_extends_lay_settings_over_it():
    Path("tasks").mkdir()
    Path("tasks/short.yaml").write_text("lm_eval: copa\nlimit: 5\n")
    tasks = load_config(write_config({"short": {"grid": {"fewshot.n": [0, 2]}}})).experiment.tasks
    assert [(t.lm_eval, t.limit, t.fewshot.n) for t in tasks.values()] == [
        ("copa", 5, 0),
        ("copa", 5, 2),
    ]


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        (["truthfulqa_mc2"], "write `truthfulqa_mc2: {lm_eval: truthfulqa_mc2}`"),
        ({"copa": {"limit": 3}}, "write `copa: {lm_eval: copa}`"),
        (["mine"], "write `mine: {lm_eval: tasks/mine.yaml}`"),
        (["gsm8k", "lm_eval:gsm8k"], "`gsm8k_2: {lm_eval: gsm8k}`"),
        (["lm_eval:gsm8kk"], "Did you mean 'gsm8k'?"),
        (["lm_eval:none.yaml"], "there is no file none.yaml"),
        (["lm_eval:humaneval"], "allow_code_execution: true"),
        (["lm_eval:chartqa"], "needs images or audio"),
        ({"t": {"lm_eval": "copa", "prompt": "x"}}, "prompt: an lm-eval task does not take"),
        ({"t": {"lm_eval": "copa", "scorer": "none"}}, "its own filters and metrics"),
        ({"t": {"lm_eval": "copa", "splits": {"test": "none.csv"}}}, "none.csv"),
        ({"piqa": {"splits": {"test": "config.yaml"}}}, "only a task with `lm_eval`"),
    ],
)
def test_a_mistake_is_told_with_what_to_write(tasks, said):
    Path("tasks").mkdir()
    Path("tasks/mine.yaml").write_text(OWN)
    with pytest.raises(ConfigError) as caught:
        load_config(write_config(tasks))
    assert said in str(caught.value)


def test_a_search_puts_the_exact_name_first():
    lines = search(["GSM8K"]).splitlines()
    assert lines[1].split() == ["gsm8k", "generation", "openai/gsm8k"]
    assert any(line.startswith("gsm8k_cot_self_consistency ") for line in lines)
    with pytest.raises(EvalmakeError, match="no task of lm-eval's has 'gsm8k' and 'zzz'"):
        search(["gsm8k", "zzz"])
