"""Every figure that the report states, worked out once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalmake.errors import EvalmakeError, some
from evalmake.scorers.metric import Metric
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.report.analysis import comparing, selection
from evalmake.stages.report.analysis.ablations import Ablations, add_ablation
from evalmake.stages.report.analysis.averages import Column, average_metric, averages
from evalmake.stages.report.analysis.comparing import Comparison
from evalmake.stages.report.analysis.selection import Overlap, Selection
from evalmake.stages.report.budgets import measure_budgets
from evalmake.stages.report.cells import Evidence, Missing, Scored
from evalmake.stages.report.chart import Chart
from evalmake.stages.report.measuring import Measures, measure_cell, of_seeds, shown_metrics
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.seeds import repeated_seeds
from evalmake.stages.report.task_metrics import task_metrics
from evalmake.stages.score.spec import Budget
from evalmake.stats.averages import compare_averages, estimate_average
from evalmake.stats.intervals import Estimate, estimate
from evalmake.stats.paired import compare
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.layout import Layout

Key = comparing.Key


@dataclass(frozen=True, slots=True)
class Score:
    metric: Metric
    estimate: Estimate
    n: int
    seed_deviation: float | None = None  # of a row of several seeds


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
    unavailable: Sequence[Missing] = ()  # since a checkpoint was deleted
    scores: dict[Key, Score] = field(default_factory=dict)  # of every model, and every row
    subjects: dict[Key, dict[str, Score]] = field(default_factory=dict)
    budgets: dict[Key, dict[Budget, Score]] = field(default_factory=dict)  # at each token limit
    counts: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)
    comparisons: dict[Key, Comparison] = field(default_factory=dict)  # of rows, to the baseline
    # Every task and average with the metrics that stand for it, and those in the main table.
    headlines: list[tuple[str, Metric]] = field(default_factory=list)
    columns: list[tuple[str, Metric]] = field(default_factory=list)
    selections: list[Selection] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    ablations: Ablations = field(default_factory=Ablations)
    notes: list[tuple[str, str, str]] = field(default_factory=list)  # topic, task and text
    families: Counter[str] = field(default_factory=Counter)  # how many tests each one has
    bold: set[Key] = field(default_factory=set)
    charts: dict[str, list[Chart]] = field(default_factory=dict)  # kept by `all_charts`


def analyse(layout: Layout, outline: Outline, found: Evidence) -> Findings:
    """Work out the statistics. Item values are kept only for averages and variants."""
    arrow_without_pandas()
    scored = found.scored
    outline = replace(outline, repeated=repeated_seeds(outline, scored))
    with np.errstate(all="ignore"):  # An infinite or empty sum gives an unknown, not a warning.
        choices = (
            selection.without_unavailable(outline, choice, found.unavailable)
            for choice in outline.choices
        )
        selections = [selection.select(outline, scored, choice) for choice in choices]
        outline = selection.with_chosen(outline, scored, selections)
        findings = Findings(
            layout, outline, scored, found.missing, found.models, found.doubts, found.load_tests
        )
        findings.selections, findings.unavailable = selections, found.unavailable
        findings.overlaps = list(selection.overlaps(layout, outline, scored))
        findings.notes += [
            ("Selection on reported items", each.task, selection.overlap_note(each))
            for each in findings.overlaps
        ]
        columns = _add_tasks(findings)
        for name, tasks in outline.averages.items():
            _add_average(findings, name, {task: columns.get(task) for task in tasks})
    findings.families = comparing.correct(findings.comparisons)
    findings.ablations.families = comparing.correct(findings.ablations.comparisons)
    return findings


def _add_tasks(findings: Findings) -> dict[str, Column]:
    """Add every task and every ablation, and return the columns of the tasks that are averaged."""
    outline, columns = findings.outline, {}
    varied = {task: name for name, variants in outline.ablations.items() for task in variants}
    variants: dict[str, dict[str, dict[str, Measures]]] = {name: {} for name in outline.ablations}
    for task in outline.tasks:
        cells = {cell.model: cell for cell in findings.scored if cell.task == task}
        measured = _add_scores(findings, task, cells)
        rows = {row: measured[row] for row in outline.every_row if row in measured}
        shown = shown_metrics(list(rows.values()), outline.metrics.get(task, []))
        _add_comparisons(findings, task, rows, shown)
        _add_budgets(findings, task, cells, shown)
        if shown and any(task in tasks for tasks in outline.averages.values()):
            key = None, shown[0].name
            firsts = {model: own[key] for model, own in measured.items() if key in own}
            columns[task] = Column(shown[0], firsts, next(iter(cells.values())))
        if name := varied.get(task):
            variants[name][task] = rows
            if len(variants[name]) == len(outline.ablations[name]):
                _add_ablation(findings, name, variants.pop(name))
    return columns


def _add_scores(findings: Findings, task: str, cells: Mapping[str, Scored]) -> dict[str, Measures]:
    """Add the score of each model and each row on a task, and return their measures."""
    outline = findings.outline
    metrics = task_metrics(list(cells.values()))
    measured = {model: measure_cell(cell, metrics) for model, cell in cells.items()}
    findings.counts |= {(model, task): Counter(cell.counts) for model, cell in cells.items()}
    for row in outline.every_row:
        seeds = outline.seeds(row)
        is_whole = all(seed in cells for seed in seeds)
        if row not in cells and is_whole and task not in outline.validation_tasks(row):
            measured[row] = of_seeds([measured[seed] for seed in seeds])
            counts = sum((findings.counts[seed, task] for seed in seeds), Counter[str]())
            counts["items"] //= len(seeds)
            findings.counts[row, task] = counts
    for model, own in measured.items():
        for (subject, name), each in own.items():
            score = Score(each.metric, estimate(each.measure), each.n, each.measure.seed_deviation)
            if subject is None:
                findings.scores[model, task, name] = score
            else:
                findings.subjects.setdefault((model, task, name), {})[subject] = score
    return measured


def _add_budgets(
    findings: Findings, task: str, cells: Mapping[str, Scored], shown: Sequence[Metric]
) -> None:
    for metric in shown:
        for row, budget, each in measure_budgets(findings.layout, findings.outline, cells, metric):
            if (key := (row, task, metric.name)) in findings.scores:
                score = Score(metric, estimate(each.measure), each.n)
                findings.budgets.setdefault(key, {})[budget] = score


def _add_comparisons(
    findings: Findings, task: str, rows: Mapping[str, Measures], shown: Sequence[Metric]
) -> None:
    """Add a task's columns, and compare its rows with the baseline and with the best."""
    outline = findings.outline
    findings.headlines += [(task, metric) for metric in shown]
    columns = [] if task in outline.side_tasks else shown
    for metric in columns:
        key = None, metric.name
        column = {row: own[key].measure for row, own in rows.items() if key in own}
        best = comparing.bold_rows(outline, column, metric, compare)
        findings.columns.append((task, metric))
        findings.bold |= {(row, task, metric.name) for row in best}
    names = [metric.name for metric in columns]
    bases = comparing.comparable(rows.get(outline.baseline, {}))
    originals = comparing.first_of_same(bases, names, list(rows.values()))
    for row, own in rows.items():
        for name, base in bases.items():
            if row != outline.baseline and (None, name) in own:
                findings.comparisons[row, task, name] = comparing.comparison(
                    base.metric,
                    base.n,
                    compare(own[None, name].measure, base.measure),
                    is_shown=originals[name] in names and row in outline.rows,
                    counted_as=(tuple(outline.seeds(row)), task, originals[name]),
                )


def _add_ablation(
    findings: Findings, task: str, variants: Mapping[str, Mapping[str, Measures]]
) -> None:
    reference = next(iter(variants))
    shown = [metric.name for own, metric in findings.headlines if own == reference]
    notes = add_ablation(
        findings.ablations, findings.layout, findings.outline, task, variants, shown
    )
    findings.notes += [("Variants", task, text) for text in notes]


def _add_average(findings: Findings, name: str, tasks: Mapping[str, Column | None]) -> None:
    """Add an average as if it were a task, or else a note on why there is none."""
    outline, columns = findings.outline, {task: own for task, own in tasks.items() if own}
    try:
        if unscored := [task for task in tasks if task not in columns]:
            raise EvalmakeError(f"it is not computed, since nothing is scored on {some(unscored)}")
        metric = average_metric(columns)
    except EvalmakeError as error:
        findings.notes.append(("Averages", name, str(error)))
        return
    found = averages(findings.layout, columns, [*outline.models, *outline.every_row])
    n = sum(column.cell.counts["items"] for column in columns.values())
    for model, each in found.items():
        score = Score(metric, estimate_average(each), n, each.seed_deviation)
        findings.scores[model, name, metric.name] = score
        own = (column.counts(findings.counts[model, task]) for task, column in columns.items())
        findings.counts[model, name] = sum(own, Counter[str]())
    if lacking := [row for row in outline.rows if row not in found]:
        text = f"it is left out for {some(lacking)}, for lack of a score on one of its tasks"
        findings.notes.append(("Averages", name, text))
    findings.headlines.append((name, metric))
    findings.columns.append((name, metric))
    rows = {row: found[row] for row in outline.every_row if row in found}
    best = comparing.bold_rows(outline, rows, metric, compare_averages)
    findings.bold |= {(row, name, metric.name) for row in best}
    if metric.higher_is_better is not None and (base := rows.pop(outline.baseline, None)):
        for row, each in rows.items():
            findings.comparisons[row, name, metric.name] = comparing.comparison(
                metric,
                n,
                compare_averages(each, base),
                is_shown=row in outline.rows,
                counted_as=(tuple(outline.seeds(row)), name),
            )
