"""How `variants`, `grid`, `select` and `averages` are read."""

from pathlib import Path

import pytest

from doc_examples import blocks
from evalmake.config.loading import load_config
from evalmake.errors import ConfigError

MODELS = "models: {m: {path: runs/checkpoint-*, group: g, select: dev}, other: org/name}\n"
DEV = "  dev: {extends: gsm8k}\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(tasks, rest="", /, **overrides):
        Path("c.yaml").write_text(f"{MODELS}tasks:\n{DEV}{tasks}\n{rest}")
        return load_config([Path("c.yaml")], overrides).experiment

    return read


def test_every_point_of_the_grid_is_made_of_each_variant_and_keeps_the_other_keys(load):
    tasks = load(
        "  gsm8k:\n    variants: {plain: , cot: {instruction: Think.}}\n"
        "    grid: {fewshot.n: [0, 5], sampling.temperature: [0, 0.7]}"
    ).tasks
    assert list(tasks)[1:] == [
        f"gsm8k@{name},fewshot.n={n},sampling.temperature={heat}"
        for name in ("plain", "cot")
        for n in (0, 5)
        for heat in (0, 0.7)
    ]
    first, *_, last = list(tasks.values())[1:]
    assert (first.instruction, first.fewshot.n, first.sampling.temperature) == (None, 0, 0)
    assert (last.instruction, last.fewshot.n, last.sampling.temperature) == ("Think.", 5, 0.7)
    assert (last.fewshot.data.split, last.sampling.max_tokens) == ("train", 256)


def test_short_forms_data_and_values_that_cannot_be_names(load):
    tasks = load(
        "  gsm8k:\n    variants: {few: {fewshot: 2}, split: {data.split: train},"
        " moved: {data: {hub: a/b, split: x}}, named: {scorer.label: mine}}\n"
        "    grid: {instruction: [null, 'Think: a/b?']}"
    ).tasks
    assert tasks["gsm8k@few,instruction=(2)"].instruction == "Think: a/b?"
    few, split, moved, named = (t for name, t in tasks.items() if name.endswith("=null"))
    assert (few.fewshot.n, few.fewshot.data.split) == (2, "train")
    assert (split.data.name, split.data.split, moved.data.name) == (["main"], "train", None)
    assert (named.scorer[0].name, named.scorer[0].label) == ("number", "mine")


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("variants:\n      a: {}\n      b: {promt: x}", "line 7: tasks.gsm8k@b.promt: unknown key"),
        ("limit: 0\n    grid: {fewshot: [1, 2]}", "line 5: tasks.gsm8k@fewshot=1.limit: must be"),
        ("limit: 5\n    grid: {fewshot.m: [1, 2]}", "line 6: .*fewshot.m: unknown key"),
        ("grid: {fewshot.n: [1, 1]}", "has a value twice"),
        ("grid: {fewshot.n: []}", "at least 1 item"),
        ("grid: {fewshot.n: [1, 2]}\n    variants: {a: {fewshot: 3}}", "`grid` sets `fewshot.n`"),
        ("variants: {a: {extends: mmlu}}", "cannot set `extends`"),
        ("variants: [a, b]", "variants: must be a valid dictionary"),
        (f"grid: {{limit: {[*range(1, 41)]}, fewshot: {[*range(30)]}}}", "makes 1,200 variants"),
    ],
)
def test_a_mistake_is_named_once_with_its_line(load, task, message):
    with pytest.raises(ConfigError, match=message) as raised:
        load(f"  gsm8k:\n    {task}")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"report": {"averages": {"mean": ["gsm8", "dev"]}}}, "Did you mean 'gsm8k'"),
        ({"report": {"averages": {"dev": ["gsm8k"]}}}, "a task has this name"),
        ({"report": {"averages": {"mean": ["gsm8k", "gsm8k@limit=1"]}}}, "one task twice"),
        ({"report": {"averages": {"a": ["dev"], "b": ["a", "gsm8k"]}}}, "'a' is an average"),
        ({"models": {"m": {"select": "deb"}}}, "Did you mean 'dev'"),
        ({"models": {"m": {"tasks": ["gsm8k"]}}}, "needs dev among the model's `tasks`"),
    ],
)
def test_averages_and_select_must_name_tasks(load, overrides, message):
    with pytest.raises(ConfigError, match=message):
        load("  gsm8k: {grid: {limit: [1, 2]}}", **overrides)


def test_a_run_of_some_tasks_drops_what_needs_the_others(load):
    rest = "baseline: g\nreport: {averages: {mean: [dev, gsm8k]}, labels: {mean: Mean}}"
    whole = load("  gsm8k: {}", rest, only={"models": ["m"]})
    assert whole.baseline == "g" and whole.models["m"].select and whole.report.averages
    for overrides in ({"only": {"tasks": ["gsm8k"]}}, {"tasks": ["gsm8k"]}):
        part = load("  gsm8k: {}", rest, **overrides)
        assert not (part.baseline or part.models["m"].select)
        assert not (part.report.averages or part.report.labels)


def test_the_configs_of_the_guide_are_valid_and_give_the_names_that_it_says(tmp_path):
    experiments = []
    for text in blocks("docs/paper.md", "yaml"):
        (tmp_path / "c.yaml").write_text(text)
        experiments.append(load_config([tmp_path / "c.yaml"]).experiment)
    selected, averaged, varied = experiments
    assert selected.models["sft"].select.by == "dev" and averaged.report.averages["mean"]
    assert list(varied.tasks)[-1] == "gsm8k@cot,fewshot.n=0,sampling.temperature=0.7"
