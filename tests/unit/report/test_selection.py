"""Choosing checkpoints, and the tables' rows, checked against arithmetic on the given answers."""

from contextlib import chdir
from statistics import fmean, stdev

import numpy as np
import pytest
from scipy import stats

import paper_examples
from evalmake.errors import ConfigError
from evalmake.stages.report.cells import Evidence, Missing
from evalmake.stages.report.charts import steps
from evalmake.stages.report.findings import analyse
from evalmake.stages.report.names import table_rows, training_step
from evalmake.stages.report.paper.protocols import model_names
from in_process import Answered

pytestmark = pytest.mark.slow
CHOSEN = {
    "lr1e-5@selected": ["low@seed1-checkpoint-1000", "low@seed2-checkpoint-500"],
    "lr1e-4@selected": ["high@seed1-checkpoint-500", "high@seed2-checkpoint-500"],
}
TESTS = ("gsm8k", "math500")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    run, rights = paper_examples.grid(tmp_path_factory.mktemp("grid"))
    return run, rights, run.report()


def right(count, of=20):
    return np.arange(of) < count


@pytest.fixture
def sweep(tmp_path):
    """Return a function that makes an experiment from each checkpoint's counts on dev and test."""

    def make(counts, **settings):
        run = Answered(tmp_path)
        run.add_task("dev", range(20))
        run.add_task("test", range(100, 120))
        for model, own in counts.items():
            for task, count in zip(("dev", "test"), own, strict=True):
                run.answer(model, task, right(count), **settings)
        return run

    return make


def shown(run):
    return [row["Model"] for row in run.table("tables/results.csv")]


def test_the_grids_choices_are_each_runs_best_on_dev(grid):
    run, rights, _ = grid
    rows = run.table("selection.csv", by="dev")
    assert [row["chosen"] for row in rows] == [model for own in CHOSEN.values() for model in own]
    for row in rows:
        own = [rights[f"{row['model']}-checkpoint-{step}", "dev"].mean() for step in (500, 1000)]
        assert float(row["value"]) == pytest.approx(max(own))


def test_the_grids_table_has_the_mean_and_deviation_over_seeds(grid):
    run, rights, _ = grid
    assert shown(run) == ["lr1e-5 (2 seeds)", "lr1e-4 (2 seeds)"]
    for (row, models), line in zip(CHOSEN.items(), run.table("tables/results.csv"), strict=True):
        seeds = {task: [rights[model, task].mean() for model in models] for task in TESTS}
        seeds["mean"] = list(map(fmean, zip(*seeds.values(), strict=True)))
        for (task, own), title in zip(seeds.items(), ("GSM8K", "MATH-500", "Mean"), strict=True):
            (found,) = run.table("summary.csv", model=row, task=task)
            assert (float(found["value"]), found["seeds"]) == (pytest.approx(fmean(own)), "2")
            printed = [float(line[f"{title}: accuracy (%){end}"]) for end in ("", " std")]
            assert printed == pytest.approx([100 * fmean(own), 100 * stdev(own)], abs=0.0501)
        assert not run.table("summary.csv", model=row, task="dev")
    assert "dev" not in run.text("tables/results.csv") and "overlap" not in run.text("report.txt")


def test_the_grids_average_is_tested_over_items_and_seeds_against_the_group(grid):
    run, rights, _ = grid
    low, high = ([np.array([rights[m, t] for m in own]) for t in TESTS] for own in CHOSEN.values())
    gaps = [first.mean(0) - second.mean(0) for first, second in zip(high, low, strict=True)]
    terms = [((stats.sem(gap) / 2) ** 2, len(gap) - 1) for gap in gaps]
    terms += [(stats.sem((own[0].mean(1) + own[1].mean(1)) / 2) ** 2, 1) for own in (low, high)]
    variance = sum(term for term, _ in terms)
    freedom = variance**2 / sum(term**2 / n for term, n in terms)
    diff = fmean(gap.mean() for gap in gaps)
    (found,) = run.table("comparisons.csv", model="lr1e-4@selected", task="mean")
    assert (found["baseline"], found["family"]) == ("lr1e-5@selected", "main")
    assert found["family_size"] == "3"  # The checkpoints that tables leave out are not in it.
    expected = [diff, *stats.t.interval(0.95, freedom, diff, variance**0.5)]
    assert [float(found[k]) for k in ("diff", "ci_low", "ci_high")] == pytest.approx(expected)
    assert float(found["p"]) == pytest.approx(2 * stats.t.sf(diff / variance**0.5, freedom))


def test_a_protocol_names_models_as_the_table_does_unless_only_some_are_meant(grid):
    outline = grid[2].outline
    everyone = list(outline.models)
    assert model_names(outline, everyone[:5], everyone) == ["lr1e-5", everyone[4]]


def test_curves_keep_every_step_and_the_validation_task(grid):
    charts = {chart.title: chart for chart in steps(grid[2])}
    assert list(charts) == ["dev", "GSM8K", "MATH-500", "Mean"]
    curves = {own.label: [point.x for point in own.points] for own in charts["dev"].series}
    assert curves == {"lr1e-5": [500, 1000], "lr1e-4": [500, 1000]}
    assert charts["Mean"].reference.label == "lr1e-5, selected"


def test_runs_that_differ_only_in_their_seed_are_averaged_and_a_tie_goes_to_the_earlier(sweep):
    counts = {"s@lr1-seed1-step-10": (9, 2), "s@lr1-seed1-step-9": (9, 4)}
    counts |= {"s@lr1-seed2-step-9": (1, 1), "s@lr1-seed2-step-10": (2, 8)}
    counts |= {"s@lr2-seed1-step-9": (3, 5)}
    run = sweep(counts, select="dev")
    run.report()
    values = {r["model"]: float(r["value"]) for r in run.table("summary.csv", task="test")}
    assert (values["s@lr1@selected"], values["s@lr2@selected"]) == pytest.approx((0.3, 0.25))
    assert "s@lr2-seed1 has only one checkpoint" in run.text("report.txt")
    assert "| s@lr1@selected (2 seeds) | validation |" in run.text("tables/results.md")


def test_a_run_with_an_unscored_checkpoint_has_no_choice(sweep):
    run = sweep({"s@step-1": (9, 2), "s@step-2": (3, 4)}, select={"by": "dev"})
    run.answer("s@step-2", "dev", right(3, of=5), select={"by": "dev"})
    run.report(rows="selected")
    assert run.table("selection.csv")[0]["chosen"] == ""
    assert "| s | missing |" in run.text("tables/results.md")
    assert "dev has no score for s@step-2" in run.text("report.txt")


def test_validation_items_that_are_reported_too_are_counted_whatever_their_ids(sweep):
    run = sweep({"s@step-1": (9, 2), "s@step-2": (3, 4)}, select="dev")
    run.add_task("test", range(13, 33), prompt="Please: {{ question }}")
    run.report()
    for name in ("report.txt", "report.html"):
        assert "7 of its 20 items overlap dev" in run.text(name)
    assert "<sup>a</sup>7 of the 20 items of test are also in dev" in run.text("tables/results.md")
    assert r"test\textsuperscript{a}" in run.text("tables/results.tex")


def test_the_overlap_is_counted_though_the_first_checkpoint_has_no_score_there(sweep):
    run = sweep({"s@step-1": (2, 2), "s@step-2": (9, 4)}, select="dev")
    run.add_task("test", range(13, 33))
    run.answer("s@step-1", "test", right(3, of=5), select="dev")
    run.report()
    assert "7 of its 20 items overlap dev" in run.text("report.txt")


def test_a_group_that_holds_two_learning_rates_is_noted(sweep, grid):
    counts = {f"s@lr{lr}-seed{seed}-step-1": (lr, seed) for lr in (1, 2) for seed in (1, 2)}
    run = sweep(counts, group="g", select="dev")
    run.report()
    note = "g averages s@lr1-seed1-step-1, s@lr2-seed1-step-1 as if they differed only in"
    assert run.text("report.txt").count(note) == 1 and "as if" not in grid[0].text("report.txt")


def test_a_checkpoint_is_chosen_by_an_average(sweep):
    run = sweep({"s@step-1": (9, 2), "s@step-2": (6, 8)}, select="both")
    run.report(averages={"both": ["dev", "test"]})
    (row,) = run.table("selection.csv")
    assert (row["chosen"], float(row["value"])) == ("s@step-2", 0.35)


def test_last_takes_the_final_checkpoint_which_is_named_if_it_cannot_be_placed(sweep):
    marks = {"checkpoint-best": 1, "checkpoint-final": 7, "checkpoint-10": 5, "checkpoint-9": 3}
    run = sweep({f"s@{mark}": (count, count) for mark, count in marks.items()}, select="last")
    run.report()
    assert shown(run) == [f"s@checkpoint-{n}" for n in (9, 10, "best", "final")] + ["s@selected"]
    assert run.table("selection.csv")[0]["chosen"] == "s@checkpoint-final"
    assert "s@checkpoint-best, s@checkpoint-final: not on the training" in run.text("report.txt")
    # The selected row repeats a checkpoint's, and so adds no test.
    assert {row["family_size"] for row in run.table("comparisons.csv")} == {"6"}


def test_the_last_rows_of_seeds_that_ended_at_different_steps(sweep):
    counts = {"a@step-1": (1, 1), "a@step-2": (2, 2), "b@step-1": (3, 3), "b@step-3": (6, 6)}
    run = sweep(counts, group="g")
    run.answer("base", "dev", right(1))
    run.answer("base", "test", right(1))
    run.config["baseline"] = "g"
    run.report(rows="last")
    assert shown(run) == ["g@last (2 seeds)", "base"]
    (found,) = run.table("comparisons.csv", model="base", task="test")
    assert (found["baseline"], float(found["diff"])) == ("g@last", -0.15)
    with pytest.raises(ConfigError, match=r"name one checkpoint.*g@step-2"):
        run.report(rows="all")


@pytest.mark.parametrize(("bold", "expected"), [("tied", "011"), ("best", "001"), ("none", "000")])
def test_bold_and_spread(sweep, bold, expected):
    run = sweep({"a": (2, 2), "b": (17, 17), "c": (18, 18)})
    run.report(bold=bold, spread="none")
    text = run.text("tables/results.md")
    assert "".join(str(int("**" in line)) for line in text.splitlines()[2:5]) == expected
    assert "[" not in text and "interval" not in text and ("Bold" in text) == (bold != "none")


def test_a_groups_steps_sort_by_number_and_its_final_checkpoints_share_a_row():
    models = ["s@a-checkpoint-1000", "s@a-checkpoint-final", "s@b-checkpoint-200"]
    rows = table_rows(dict.fromkeys([*models, "s@b-checkpoint-final"], "g"))
    assert list(rows) == ["g@checkpoint-200", "g@checkpoint-1000", "g@checkpoint-final"]
    assert len(rows["g@checkpoint-final"]) == 2
    assert training_step("s@epochs3-checkpoint-50") == ("s@epochs3", 50)


def test_a_checkpoint_that_was_deleted_before_it_was_validated_is_no_candidate(sweep):
    counts = {"s@step-1": (5, 1), "s@step-2": (19, 2), "s@step-3": (9, 3)}
    run = sweep(counts, select="dev")
    found = run.report()
    scored = [cell for cell in found.scored if cell.model != "s@step-2"]
    evidence = Evidence(scored, unavailable=[Missing("s@step-2", "dev", "deleted")])
    with chdir(run.folder):
        (chosen,) = analyse(
            found.layout, run.load().step("report").spec.outline, evidence
        ).selections
    assert (chosen.chosen, chosen.choice.candidates) == ("s@step-3", ["s@step-1", "s@step-3"])
