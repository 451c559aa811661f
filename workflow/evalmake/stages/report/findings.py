"""Every figure that the report states, worked out once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import numpy as np

from evalmake.scorers.metric import Metric
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.report.cells import Evidence, Missing, Scored
from evalmake.stages.report.chart import Chart
from evalmake.stages.report.measuring import Measures, measure_cell
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.seeds import repeated_seeds
from evalmake.stages.report.task_metrics import task_metrics
from evalmake.stats.intervals import Estimate, estimate
from evalmake.stats.measures import Measure, over_seeds
from evalmake.stats.paired import ALPHA, Difference, compare, holm
from evalmake.stats.spread import ROUNDING
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.layout import Layout

_MOST_CORPUS_SCORE = 100
Key = tuple[str, str, str]  # a model or a row, a task and a metric


@dataclass(frozen=True, slots=True)
class Score:
    metric: Metric
    estimate: Estimate
    n: int


@dataclass(frozen=True, slots=True)
class Comparison:
    metric: Metric
    difference: Difference
    n: int
    family: str  # `main` if the main table shows its metric, or else `other`
    counted_as: str  # the metric whose test it shares, as pass@1 shares accuracy's
    p_adjusted: float | None = None
    family_size: int = 0

    @property
    def verdict(self) -> str:
        """Return `better` or `worse` if the difference is significant, and else nothing."""
        if self.p_adjusted is None or self.p_adjusted >= ALPHA:
            return ""
        return "better" if (self.difference.diff > 0) == self.metric.higher_is_better else "worse"


@dataclass(slots=True)
class Findings:
    """The report's scores and comparisons. A row of seeds has a score only if all its seeds do."""

    layout: Layout
    outline: Outline
    scored: Sequence[Scored]
    missing: Sequence[Missing]
    models: Mapping[str, Fingerprint]
    doubts: Mapping[str, list[str]]  # about each task's data
    load_tests: Sequence[Mapping[str, Any]]  # the rows of loadtests.csv
    scores: dict[Key, Score] = field(default_factory=dict)  # of every model, and every row
    subjects: dict[Key, dict[str, Score]] = field(default_factory=dict)
    counts: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)
    comparisons: dict[Key, Comparison] = field(default_factory=dict)  # of rows, to the baseline
    columns: list[tuple[str, Metric]] = field(default_factory=list)  # of the main table
    families: Counter[str] = field(default_factory=Counter)  # how many tests each one has
    bold: set[Key] = field(default_factory=set)
    charts: dict[str, list[Chart]] = field(default_factory=dict)  # kept by `all_charts`


def analyse(layout: Layout, outline: Outline, found: Evidence) -> Findings:
    """Work out the statistics, holding one task's item values at a time."""
    arrow_without_pandas()
    scored = found.scored
    outline = replace(outline, repeated=repeated_seeds(outline, scored))
    findings = Findings(
        layout, outline, scored, found.missing, found.models, found.doubts, found.load_tests
    )
    with np.errstate(all="ignore"):  # An infinite or empty sum gives an unknown, not a warning.
        for task in outline.tasks:
            _add_task(findings, task, {cell.model: cell for cell in scored if cell.task == task})
    for family in ("main", "other"):
        _correct(findings, family)
    return findings


def _correct(findings: Findings, family: str) -> None:
    """Set the adjusted p-values of one family of comparisons. A repeated test counts once."""
    members = {key: each for key, each in findings.comparisons.items() if each.family == family}
    tests = {(*key[:2], each.counted_as): each.difference.p for key, each in members.items()}
    adjusted = dict(zip(tests, holm(list(tests.values())), strict=True))
    size = findings.families[family] = sum(p is not None for p in tests.values())
    for (row, task, metric), each in members.items():
        p = adjusted[row, task, each.counted_as]
        findings.comparisons[row, task, metric] = replace(each, p_adjusted=p, family_size=size)


def _add_task(findings: Findings, task: str, cells: Mapping[str, Scored]) -> None:
    outline = findings.outline
    metrics = task_metrics(list(cells.values()))
    measured = {model: measure_cell(cell, metrics) for model, cell in cells.items()}
    findings.counts |= {(model, task): Counter(cell.counts) for model, cell in cells.items()}
    for row in outline.rows:
        seeds = outline.seeds(row)
        if row not in cells and all(seed in cells for seed in seeds):
            measured[row] = _averaged([measured[seed] for seed in seeds])
            counts = sum((findings.counts[seed, task] for seed in seeds), Counter[str]())
            counts["items"] //= len(seeds)
            findings.counts[row, task] = counts
    for model, own in measured.items():
        for (subject, name), each in own.items():
            score = Score(each.metric, estimate(each.measure), each.n)
            if subject is None:
                findings.scores[model, task, name] = score
            else:
                findings.subjects.setdefault((model, task, name), {})[subject] = score
    rows = {row: measured[row] for row in outline.rows if row in measured}
    shown = _shown(list(rows.values()), outline.metrics.get(task, []))
    _add_comparisons(findings, task, rows, [metric.name for metric in shown])
    for metric in shown:
        key = None, metric.name
        column = {row: own[key].measure for row, own in rows.items() if key in own}
        findings.columns.append((task, metric))
        findings.bold |= {(row, task, metric.name) for row in _best(column, metric)}


def _add_comparisons(
    findings: Findings, task: str, rows: Mapping[str, Measures], shown: Sequence[str]
) -> None:
    baseline = rows.get(findings.outline.baseline, {})
    bases = {
        name: each
        for (subject, name), each in baseline.items()
        if subject is None and each.metric.higher_is_better is not None
    }
    originals: dict[str, str] = {}  # for each metric, the first that is the same as it
    for name in sorted(bases, key=lambda name: name not in shown):
        same = (other for other in originals if _are_same(name, other, rows))
        originals[name] = next(same, name)
    for row, own in rows.items():
        for name, base in bases.items():
            if row == findings.outline.baseline or (None, name) not in own:
                continue
            difference = compare(own[None, name].measure, base.measure)
            if base.metric.kind == "corpus" and (difference.detectable or 0) > _MOST_CORPUS_SCORE:
                difference = replace(difference, detectable=None)
            family = "main" if originals[name] in shown else "other"
            findings.comparisons[row, task, name] = Comparison(
                base.metric, difference, base.n, family, originals[name]
            )


def _are_same(metric: str, other: str, rows: Mapping[str, Measures]) -> bool:
    """Return whether two metrics have the same value on every item, for every row."""
    for own in rows.values():
        if (None, metric) in own and (None, other) in own:
            first, second = own[None, metric].measure, own[None, other].measure
            if first.noise.shape != second.noise.shape:
                return False
            gaps = [first.centre - second.centre, np.abs(first.noise - second.noise).max()]
            if not np.all(np.abs(gaps) < ROUNDING):
                return False
    return True


def _averaged(seeds: Sequence[Measures]) -> Measures:
    return {
        key: replace(first, measure=over_seeds([seed[key].measure for seed in seeds]))
        for key, first in seeds[0].items()
        if all(key in seed for seed in seeds)
    }


def _shown(rows: Sequence[Measures], wanted: Sequence[str]) -> list[Metric]:
    """Return the metrics for the main table: the wanted ones that exist, or each row's first."""
    known = {each.metric.name: each.metric for row in rows for each in row.values()}
    names = [name for name in wanted if name in known] or [next(iter(r))[1] for r in rows if r]
    return [known[name] for name in dict.fromkeys(names)]


def _best(column: Mapping[str, Measure], metric: Metric) -> list[str]:
    """Return the best row, and those that are not significantly worse than it."""
    known = {row: measure for row, measure in column.items() if not isnan(measure.centre)}
    if len(known) < 2 or metric.higher_is_better is None:
        return []
    best = (max if metric.higher_is_better else min)(known, key=lambda row: known[row].centre)
    top = known.pop(best)
    adjusted = holm([compare(measure, top).p for measure in known.values()])
    close = (
        row
        for row, p in zip(known, adjusted, strict=True)
        if (np.isfinite(known[row].value) if p is None else p >= ALPHA)
    )
    return [best, *close]
