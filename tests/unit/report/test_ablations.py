"""Variants against their reference, checked against arithmetic on the given answers."""

import re
from statistics import fmean, stdev

import numpy as np
import pytest
from scipy import stats

import paper_examples
from evalmake.stages.report.svg import svg_document
from evalmake.stages.report.variant_charts import variant_charts
from in_process import Answered

pytestmark = pytest.mark.slow
REFERENCE = "plain,fewshot.n=5"


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    run, rights = paper_examples.ablation(tmp_path_factory.mktemp("ablation"))
    return run, rights, run.report()


def right(count, of=40):
    return np.arange(of) < count


def test_each_variant_has_mcnemars_test_with_holms_correction_over_the_table(ablation):
    run, rights, _ = ablation
    rows, p_values = run.table("ablations.csv", task="gsm8k", reference=REFERENCE), []
    assert {(r["model"], r["variant"]) for r in rows} == {k for k in rights if k[1] != REFERENCE}
    for row in rows:
        own, base = rights[row["model"], row["variant"]], rights[row["model"], REFERENCE]
        wins, losses = int((own & ~base).sum()), int((base & ~own).sum())
        p_values.append(stats.binomtest(wins, wins + losses).pvalue)
        assert float(row["diff"]) == pytest.approx((wins - losses) / 200)
        assert float(row["p"]) == pytest.approx(p_values[-1])
        half = 1.96 * stats.sem(own * 1.0 - base)
        assert float(row["ci_high"]) - float(row["ci_low"]) == pytest.approx(2 * half, rel=0.05)
    holm = np.minimum(1, np.maximum.accumulate(np.sort(p_values) * np.arange(10, 0, -1)))
    assert sorted(float(row["p_adjusted"]) for row in rows) == pytest.approx(holm)


def test_the_spread_is_given_over_all_variants_and_over_the_prompts_at_each_point(ablation):
    run, rights, _ = ablation
    sets = {"all 6 variants": ""} | {f"3 variants at fewshot.n={n}": f"={n}" for n in (5, 0)}
    rows = run.table("tables/sensitivity.csv")
    assert len(rows) == 6
    for row in rows:
        cells = [key for key in rights if key[0] == row["Model"]]
        own = [100 * rights[key].mean() for key in cells if key[1].endswith(sets[row["Over"]])]
        expected = [fmean(own), stdev(own), min(own), max(own), max(own) - min(own)]
        found = [float(row[name]) for name in ("Mean", "SD", "Min", "Max", "Range")]
        assert found == pytest.approx(expected, abs=0.0501) and row["Rank"] == "1 to 2"


def test_a_change_of_ranking_is_said_and_the_main_table_has_only_the_reference(ablation):
    run, _, _ = ablation
    for name in ("report.txt", "report.html", "tables/sensitivity.md"):
        assert "changes with the variant: qwen is ahead of smol" in run.text(name)
        assert "Both leads are significant" in run.text(name)
    # The two variants that are named differ in their prompt alone.
    assert re.search(r"'\w+, (fewshot.n=.)', and behind with 'terse, \1'", run.text("report.txt"))
    assert "| GSM8K (terse, fewshot.n=0) | number |" in run.text("tables/protocol.md")
    assert run.text("tables/results.md").startswith("| Model | GSM8K: accuracy (%)<sup>a</sup> |\n")
    assert len(run.table("summary.csv")) == 12
    assert [row["family"] for row in run.table("comparisons.csv")] == ["main"] + ["other"] * 5


def drawn(charts, kind):
    """Return each point's value, by the names of its colour and its row."""
    return {
        (series.label, chart.rows[point.x]): point.value
        for chart in charts
        if chart.kind == kind
        for series in chart.series
        for point in series.points
    }


def test_the_figures_have_each_score_and_each_difference(ablation):
    _, rights, findings = ablation
    charts = list(variant_charts(findings))
    scores = {(model, v.replace(",", ", ")): 100 * own.mean() for (model, v), own in rights.items()}
    assert drawn(charts, "variants") == pytest.approx(scores)
    first = "plain, fewshot.n=5"
    gaps = {(m, v): score - scores[m, first] for (m, v), score in scores.items() if v != first}
    assert drawn(charts, "differences") == pytest.approx(gaps)
    tip = f"smol, terse, fewshot.n=5: {gaps['smol', 'terse, fewshot.n=5']:.4g} ("
    assert tip in svg_document(charts[1])


@pytest.mark.parametrize(("variants", "parts"), [(2, 1), (11, 3)])
def test_figures_of_many_models_lose_no_point_and_repeat_no_colour(tmp_path, variants, parts):
    run = Answered(tmp_path)
    run.add_task("t", range(20), variants={f"v{v}": {} for v in range(variants)})
    counts = {(f"m{m}", f"v{v}"): m + v for m in range(8) for v in range(variants)}
    for (model, variant), count in counts.items():
        run.answer(model, f"t@{variant}", right(count, 20))
    run.config["models"]["m7"]["tasks"] = ["t@v0"]
    charts = [c for c in variant_charts(run.report(max_samples=0)) if c.kind == "variants"]
    assert len({chart.name for chart in charts}) == parts
    assert max(len(chart.series) for chart in charts) <= 7
    found = {tuple(sorted(names)): value for names, value in drawn(charts, "variants").items()}
    kept = {(m, v): 5 * n for (m, v), n in counts.items() if m != "m7" or v == "v0"}
    assert found == pytest.approx(kept)


@pytest.mark.parametrize(
    ("second", "said"), [((19, 21), "That may be chance"), ((10, 12), None), ((20, 12), None)]
)
def test_a_swap_within_the_noise_is_called_so_and_a_tie_is_no_swap(tmp_path, second, said):
    run = Answered(tmp_path)
    run.add_task("t", range(40), variants={"a": None, "b": {"instruction": "Go."}})
    for model, counts in {"first": (20, 20), "second": second}.items():
        for variant, count in zip("ab", counts, strict=True):
            run.answer(model, f"t@{variant}", right(count))
    run.report()
    text = run.text("report.txt")
    assert said in text if said else "ranking" not in text


def test_seeds_are_paired_since_both_variants_ask_the_same_models(tmp_path):
    run = Answered(tmp_path)
    run.add_task("t", range(200), variants={"a": {}, "b": {"instruction": "Go."}})
    cells = {"s1": (20, 60), "s2": (90, 128), "s3": (150, 194)}
    for model, counts in cells.items():
        for variant, count in zip("ab", counts, strict=True):
            run.answer(model, f"t@{variant}", right(count, 200), group="g")
    run.report()
    gaps = np.array([right(b, 200) * 1.0 - right(a, 200) for a, b in cells.values()])
    items, seeds = stats.sem(gaps.mean(0)) ** 2, stats.sem(gaps.mean(1)) ** 2
    freedom = (items + seeds) ** 2 / (items**2 / 199 + seeds**2 / 2)
    (row,) = run.table("ablations.csv", model="g")
    low, _ = stats.t.interval(0.95, freedom, gaps.mean(), (items + seeds) ** 0.5)
    assert float(row["ci_low"]) == pytest.approx(low) and low > 0.15


def test_variants_with_other_items_are_paired_only_where_they_share_them(tmp_path):
    run = Answered(tmp_path)
    run.add_task("t", range(400), grid={"limit": [400, 200]})
    rights = np.random.RandomState(0).rand(400) < 0.5
    for limit in (400, 200):
        run.answer("m", f"t@limit={limit}", rights)
    run.report()
    (row,) = run.table("ablations.csv")
    assert float(row["diff"]) == pytest.approx(rights[:200].mean() - rights.mean())
    # The difference is half that between the two halves, which are independent.
    error = np.hypot(stats.sem(rights[:200]), stats.sem(rights[200:])) / 2
    assert float(row["ci_high"]) - float(row["diff"]) == pytest.approx(1.97 * error, rel=0.05)
    assert "t@limit=200 has other items than t@limit=400" in run.text("report.txt")
