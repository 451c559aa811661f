"""What each chart shows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from evalmake.stages.report import load_tests
from evalmake.stages.report.chart import Chart, Point, Series
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.lengths import length_quantiles, length_unit
from evalmake.stages.report.names import SELECTED_ROW
from evalmake.stages.report.numbers import with_unit
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.points import score_points
from evalmake.stages.report.variant_charts import variant_charts


def scores(findings: Findings) -> Iterator[Chart]:
    outline = findings.outline
    for task, metric in findings.columns:
        found = {
            row: score_points(findings.scores.get((row, task, metric.name))) for row in outline.rows
        }
        if series := [Series(outline.row_label(row), own) for row, own in found.items() if own]:
            name = f"{task}-{metric.name}"
            yield Chart("scores", name, outline.column_label(task), with_unit(metric), series)


def steps(findings: Findings) -> Iterator[Chart]:
    outline, places = findings.outline, findings.outline.training_steps()
    for task, metric in findings.headlines:
        runs: dict[str, list[Point]] = {}
        for row, (run, step) in places.items():
            if step is not None:
                score = findings.scores.get((row, task, metric.name))
                runs.setdefault(outline.label(run), []).extend(score_points(score, step))
        if any(len(points) > 1 for points in runs.values()):
            series = [
                Series(run, sorted(own, key=lambda p: p.x)) for run, own in runs.items() if own
            ]
            base = score_points(findings.scores.get((outline.baseline, task, metric.name)))
            apart = base and places.get(outline.baseline, ("", None))[1] is None
            level = Series(_level_label(outline), base) if apart else None
            name, title = f"{task}-{metric.name}", outline.task_label(task)
            yield Chart(
                "steps", name, title, with_unit(metric), series, "training step", False, level
            )


def pass_at_k(findings: Findings) -> Iterator[Chart]:
    outline = findings.outline
    curves: dict[tuple[str, str], list[Point]] = {}
    for (row, task, metric), score in findings.scores.items():
        if k := re.fullmatch(r"pass@([0-9]+)", metric):
            curves.setdefault((row, task), []).extend(score_points(score, int(k[1])))
    for task in outline.tasks:
        found = {row: curves.get((row, task), []) for row in outline.rows}
        if series := [Series(outline.row_label(row), own) for row, own in found.items() if own[1:]]:
            yield Chart(
                "pass_at_k", task, outline.task_label(task), "pass@K (%)", series, "K", True
            )


def best_of_k(findings: Findings) -> Iterator[Chart]:
    outline = findings.outline
    curves: dict[tuple[str, str], dict[str, list[Point]]] = {}  # by task and name, and then by row
    units = {}
    for (row, task, metric), score in findings.scores.items():
        if k := re.fullmatch(r"((?:.+:)?best@)([0-9]+)", metric):
            name = f"{k[1]}K"
            curves.setdefault((task, name), {}).setdefault(row, []).extend(
                score_points(score, int(k[2]))
            )
            units[task, name] = with_unit(replace(score.metric, name=name))
    for (task, name), by_row in curves.items():
        found = {row: sorted(by_row.get(row, []), key=lambda p: p.x) for row in outline.rows}
        if series := [Series(outline.row_label(row), own) for row, own in found.items() if own[1:]]:
            file = "-".join([task, *name.split(":")[:-1]])
            yield Chart(
                "best_of_k", file, outline.task_label(task), units[task, name], series, "K", True
            )


def budgets(findings: Findings) -> Iterator[Chart]:
    outline = findings.outline
    for task, metric in findings.headlines:
        curves: dict[str, list[Point]] = {row: [] for row in outline.rows}
        for row, points in curves.items():
            for budget, score in findings.budgets.get((row, task, metric.name), {}).items():
                points += score_points(score, budget.max_tokens)
        if series := [Series(outline.row_label(row), own) for row, own in curves.items() if own]:
            name, title = f"{task}-{metric.name}", outline.task_label(task)
            yield Chart("budgets", name, title, with_unit(metric), series, "token limit", True)


def lengths(findings: Findings) -> Iterator[Chart]:
    outline = findings.outline
    generated = [cell for cell in findings.scored if cell.collected.kind == "generate"]
    for task in outline.tasks:
        cells = {cell.model: cell for cell in generated if cell.task == task}
        unit, series = length_unit(list(cells.values())), []
        for row in outline.rows:
            seeds = outline.seeds(row)
            if all(seed in cells for seed in seeds):
                low, q1, median, q3, high = length_quantiles([cells[seed] for seed in seeds], unit)
                series.append(
                    Series(outline.row_label(row), [Point(median, low, high, 0, (q1, q3))])
                )
        if series:
            yield Chart(
                "lengths", task, outline.task_label(task), f"response length ({unit})", series
            )


# To plot something new, add its heading and function here, and its kind to
# `CAPTIONS`. It then gets a section of the page, files in `results/figures/` and a place in
# `snakemake --report`. A function that yields nothing leaves no trace.
CHARTS: dict[str, Callable[[Findings], Iterator[Chart]]] = {
    "Scores": scores,
    "Variants": variant_charts,
    "Training": steps,
    "pass@K": pass_at_k,
    "Best of K": best_of_k,
    "Token budget": budgets,
    "Lengths": lengths,
    "Speed": load_tests.charts,
}


def all_charts(findings: Findings) -> dict[str, list[Chart]]:
    """Return the charts under each heading. They are kept, since lengths read every sample."""
    if not findings.charts:
        findings.charts = {heading: list(make(findings)) for heading, make in CHARTS.items()}
    return findings.charts


def _level_label(outline: Outline) -> str:
    """Return the baseline's name beside curves, of which one may be the sweep that it is from."""
    if outline.baseline.endswith(SELECTED_ROW) and outline.baseline not in outline.labels:
        return f"{outline.label(outline.baseline.removesuffix(SELECTED_ROW))}, selected"
    return outline.row_label(outline.baseline)
