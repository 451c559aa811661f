"""Averages over tasks, checked against arithmetic on the given answers."""

import numpy as np
import pytest
from scipy import stats

from evalmake.errors import ConfigError
from in_process import Answered

pytestmark = pytest.mark.slow


def experiment(folder, tasks):
    """Two models. On every task, the item at one place is equally easy."""
    run, random, rights = Answered(folder), np.random.RandomState(0), {}
    ease = random.rand(400)
    for task, numbers in tasks.items():
        run.add_task(task, numbers)
        for model, chance in (("a", 0.45), ("b", 0.55)):
            luck = random.normal(0, 0.2, len(numbers))
            rights[model, task] = (ease[: len(numbers)] + luck < chance) * 1.0
            run.answer(model, task, rights[model, task])
    run.config["report"]["averages"] = {"mean": list(tasks)}
    return run, rights


def figures(row, first):
    return [float(row[name]) for name in (first, "ci_low", "ci_high")]


def test_unrelated_tasks_count_equally_and_their_variances_add(tmp_path):
    run, rights = experiment(tmp_path, {"x": range(100), "y": range(1000, 1400)})
    run.report()

    def welch(x, y):
        terms = np.array([stats.sem(x), stats.sem(y)]) ** 2 / 4
        freedom = terms.sum() ** 2 / (terms**2 / [99, 399]).sum()
        value = (x.mean() + y.mean()) / 2
        return [value, *stats.t.interval(0.95, freedom, value, terms.sum() ** 0.5)]

    (score,) = run.table("summary.csv", model="a", task="mean")
    assert figures(score, "value") == pytest.approx(welch(rights["a", "x"], rights["a", "y"]))
    assert (score["metric"], score["n"], score["method"]) == ("accuracy", "500", "t average")
    (found,) = run.table("comparisons.csv", task="mean", family="main", family_size="3")
    gaps = (rights["b", task] - rights["a", task] for task in "xy")
    assert figures(found, "diff") == pytest.approx(welch(*gaps))


@pytest.mark.parametrize("is_translation", [False, True])
def test_items_that_tasks_share_count_once(tmp_path, is_translation):
    run, rights = experiment(tmp_path, {"x": range(200), "y": range(200)})
    if is_translation:
        run.write_rows(
            "y.jsonl", [{"id": n, "question": f"Sag {n}", "answer": n} for n in range(200)]
        )
    run.report()
    a, b = ((rights[model, "x"] + rights[model, "y"]) / 2 for model in "ab")
    (score,) = run.table("summary.csv", model="a", task="mean", method="t average shared")
    expected = [a.mean(), *stats.t.interval(0.95, 199, a.mean(), stats.sem(a))]
    assert figures(score, "value") == pytest.approx(expected)
    (found,) = run.table("comparisons.csv", task="mean")
    assert float(found["p"]) == pytest.approx(stats.ttest_rel(b, a).pvalue)


def test_a_model_that_lacks_a_cell_has_no_average(tmp_path):
    run, _ = experiment(tmp_path, {"x": range(20), "y": range(100, 120)})
    run.answer("absent", "x", [1] * 20, tasks=["x"])
    run.answer("failed", "x", [1] * 20)
    run.answer("failed", "y", [1] * 3)
    run.report()
    assert [row["model"] for row in run.table("summary.csv", task="mean")] == ["a", "b"]
    assert [r["mean: accuracy (%)"] for r in run.table("tables/results.csv")][2:] == [
        "n/a",
        "missing",
    ]
    assert "left out for absent, failed" in run.text("report.txt")


def test_the_footnote_names_each_tasks_metric_where_they_differ(tmp_path):
    run, _ = experiment(tmp_path, {"x": range(20), "y": range(100, 120)})
    run.config["tasks"]["y"]["scorer"] = ["number", "rouge"]
    run.report(metrics={"y": ["rougeL", "accuracy"]})
    assert "The mean of x (accuracy), y (rougeL), which" in run.text("tables/results.md")


def test_unlike_scales_are_refused_before_the_run_or_else_when_they_show(tmp_path):
    run, _ = experiment(tmp_path, {"x": range(20), "y": range(100, 120)})
    run.config["tasks"]["y"]["scorer"] = "bleu"
    with pytest.raises(ConfigError, match=r"not on one scale: x gives accuracy; y gives bleu"):
        run.load()
    (tmp_path / "mine.py").write_text("def stars(response, target, row):\n    return 5\n")
    run.config["tasks"]["y"]["scorer"] = "mine.py:stars"
    run.report()
    assert not run.table("summary.csv", task="mean")
    assert "mean: it is not computed, since its tasks are not on one scale" in run.text(
        "report.txt"
    )
