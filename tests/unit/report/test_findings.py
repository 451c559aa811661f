"""What the report concludes from a run's scores, read from the files that it writes."""

import csv

import numpy as np
import pytest

from evalmake.stages.report.findings import analyse
from evalmake.stages.report.outputs import write_report
from reported_run import scored_run


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Write the report of some scores, and return a reader of its files."""
    monkeypatch.chdir(tmp_path)

    def read(name):
        text = (tmp_path / "results" / name).read_text()
        return list(csv.DictReader(text.splitlines())) if name.endswith(".csv") else text

    def write(scores, **settings):
        write_report(analyse(*scored_run(tmp_path, scores, **settings)))
        return read

    return write


def right(count, of, samples=1):
    return [[int(item < count)] * samples for item in range(of)]


def drawn(seed, chance, samples=8):
    return np.random.RandomState(seed).binomial(1, chance, (30, samples)).tolist()


def test_a_scorer_that_leaves_0_to_1_for_one_model_gives_a_score_for_all(report):
    read = report({("weak", "t"): right(5, 10, 2), ("best", "t"): [[9, 8]] * 5 + [[7, 8]] * 5})
    found = [(row["model"], row["metric"], float(row["value"])) for row in read("summary.csv")]
    assert found == [("weak", "score", 0.5), ("best", "score", 8)]
    assert [(row["metric"], float(row["diff"])) for row in read("comparisons.csv")] == [
        ("score", 7.5)
    ]


def test_every_model_gets_each_pass_at_k_that_it_has_the_samples_for(report):
    scores = {("one", "t"): right(1, 2), ("three", "t"): [[1, 0, 0]] * 2}
    read = report(scores | {("four", "t"): [[1, 0, 0, 0]] * 2}, metrics={"t": ["pass@3"]})
    values = {(row["model"], row["metric"]): float(row["value"]) for row in read("summary.csv")}
    assert values["one", "accuracy"] == values["one", "pass@1"] == 0.5
    assert values["four", "pass@3"] == 0.75 and ("three", "pass@4") not in values
    assert "one on t: its number of samples gives no pass@3" in read("report.txt")


@pytest.mark.parametrize("shown", [[], ["accuracy", "pass@1"]])
def test_holms_family_is_the_main_table_and_a_repeated_metric_counts_once(report, shown):
    scores = {("a", "t"): drawn(0, 0.2), ("b", "t"): drawn(1, 0.4), ("c", "t"): drawn(2, 0.2)}
    read = report(scores, metrics={"t": shown} if shown else {})
    rows = {row["metric"]: row for row in read("comparisons.csv") if row["model"] == "b"}
    for row in (rows.pop("accuracy"), rows.pop("pass@1")):
        assert (row["family"], row["family_size"]) == ("main", "2")
        assert float(row["p_adjusted"]) == pytest.approx(2 * float(row["p"]))
    assert {(row["family"], row["family_size"]) for row in rows.values()} == {("other", "8")}
    for name in ("report.txt", "tables/comparisons.md", "report.html"):
        assert "correction over 2 comparisons" in read(name)


@pytest.mark.parametrize(("count", "digits"), [(39, "488"), (23, "288"), (1, "012"), (41, "512")])
def test_the_terminal_the_tables_and_the_page_round_alike(report, count, digits):
    read, percent = report({("m", "t"): right(count, 80)}), f"{int(digits) / 10:.1f}"
    assert f" 0.{digits} " in read("report.txt") and f">{percent}<" in read("report.html")
    assert f"| {percent} [" in read("tables/results.md")


def test_a_link_to_a_seed_is_not_a_seed_and_skipped_checkpoints_are_named(report):
    counts = {"m@latest": 8, "m@seed-1": 2, "m@seed-2": 8}
    read = report(
        {(model, "t"): right(count, 10) for model, count in counts.items()},
        groups=dict.fromkeys(counts, "g"),
        weights={"m@latest": "m@seed-2"},
        skipped=["m@seed-3 was skipped: its weights are cut short"],
    )
    *models, group = read("summary.csv")
    assert len(models) == 3 and (group["seeds"], float(group["value"])) == ("2", 0.5)
    assert "g (2 seeds)" in read("tables/results.md")
    for name in ("report.txt", "report.html"):
        assert "m@latest, m@seed-2 have identical weights" in read(name)
        assert "m@seed-3 was skipped" in read(name)


def test_a_step_with_fewer_seeds_is_named(report):
    models = ["a@step-1", "a@step-2", "b@step-1"]
    read = report({(m, "t"): right(3, 10) for m in models}, groups=dict.fromkeys(models, "g"))
    for name in ("report.txt", "report.html"):
        assert "g@step-2 has fewer seeds than other steps: 1 of 2 (a@step-2)" in read(name)
        assert "g@step-1 has" not in read(name)


def test_a_large_run_prints_one_grid_and_merges_like_notes(report):
    scores = {
        (f"m@step-{step}", f"task{task}"): [*right(2 * step, 20), ["no number"]]
        for step in range(11)
        for task in range(6)
    }
    read = report(scores)
    lines = read("report.txt").splitlines()
    last = [line for line in lines if line.startswith("m@step-10 ")]
    assert len(lines) < 40 and "".join(last).count("95.2 [77.3, 99.2] +") == 6
    (note,) = (line for line in lines if "could not be graded" in line)
    assert "and 64 more" in note and read("report.html").count("could not be graded") == 66
