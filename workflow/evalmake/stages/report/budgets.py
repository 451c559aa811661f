"""Score against token budget: the rows of `budgets.csv`, from which its curves are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evalmake.scorers.metric import Metric
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.figure_measures import measure_figures
from evalmake.stages.report.findings import Findings, Score
from evalmake.stages.report.measuring import Measured, Measures, measure_table, of_seeds
from evalmake.stages.report.summary import score_figures
from evalmake.stages.score.spec import BUDGET_VALUES, Budget
from evalmake.stats.intervals import estimate
from evalmake.system.tables import Row, read_columns

BUDGET_COLUMNS = ["model", "task", "metric", "max_tokens", "value", "ci_low", "ci_high", "n"]
BUDGET_COLUMNS += ["truncated", "exact"]


def budget_rows(findings: Findings) -> Iterator[Row]:
    for task, metric in findings.headlines:
        for model, budget, score in budget_scores(findings, task, metric):
            names = {"model": model, "task": task, "max_tokens": budget.max_tokens}
            counts = {"truncated": budget.truncated, "exact": budget.is_exact}
            yield names | score_figures(score) | counts


def budget_scores(
    findings: Findings, task: str, metric: Metric
) -> Iterator[tuple[str, Budget, Score]]:
    """Yield each model's scores, and each row's at the budgets that all its seeds have."""
    cells = {c.model: c for c in findings.scored if c.task == task and c.scored.budgets}
    measured = {model: _measures(findings, cell, metric) for model, cell in cells.items()}
    for row in dict.fromkeys([*cells, *findings.outline.every_row]):
        seeds = [measured.get(seed, {}) for seed in findings.outline.seeds(row)]
        if (row, task, metric.name) not in findings.scores:
            continue
        for limit in (limit for limit in seeds[0] if all(limit in seed for seed in seeds)):
            budgets, measures = zip(*(seed[limit] for seed in seeds), strict=True)
            together = of_seeds(measures) if len(seeds) > 1 else measures[0]
            if each := together.get((None, metric.name)):
                yield row, _summed(budgets), Score(metric, estimate(each.measure), each.n)


def _measures(
    findings: Findings, cell: Scored, metric: Metric
) -> dict[int, tuple[Budget, Measures]]:
    *lower, own = cell.scored.budgets
    table = read_columns(findings.layout.table(BUDGET_VALUES, cell.model, cell.task))
    tables = [table.filter(pc.field("budget") == each.max_tokens) for each in lower]
    return {
        budget.max_tokens: (budget, _measure(cell, metric, values))
        for budget, values in zip([*lower, own], [*tables, read_columns(cell.values)], strict=True)
    }


def _measure(cell: Scored, metric: Metric, values: pa.Table) -> Measures:
    """A figure that does not follow from the items' values is left out."""
    if cell.scored.figures:
        figures = [
            replace(each, metric=metric)
            for each in cell.scored.figures
            if (each.subject, each.metric.name, each.value) == (None, metric.name, None)
        ]
        found = measure_figures(figures, values)
        return {(None, f.metric.name): Measured(metric, measure, n) for f, measure, n in found}
    plain = replace(metric, name=metric.name.removesuffix("_macro"))  # It is measured with that.
    is_there = metric.formula or metric.column in values.column_names
    return measure_table([plain], values) if is_there else {}


def _summed(budgets: Sequence[Budget]) -> Budget:
    truncated, is_exact = sum(b.truncated for b in budgets), all(b.is_exact for b in budgets)
    return Budget(budgets[0].max_tokens, truncated, is_exact)
