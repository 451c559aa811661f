"""Measure a task's rows at each token budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evalmake.scorers.metric import Metric
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.figure_measures import measure_figures
from evalmake.stages.report.measuring import Measured, Measures, measure_table, of_seeds
from evalmake.stages.report.outline import Outline
from evalmake.stages.score.spec import BUDGET_VALUES, Budget
from evalmake.system.layout import Layout
from evalmake.system.tables import read_columns


def measure_budgets(
    layout: Layout, outline: Outline, cells: Mapping[str, Scored], metric: Metric
) -> Iterator[tuple[str, Budget, Measured]]:
    """Yield each model's measures, and each row's at the budgets that all its seeds have."""
    measured = {
        model: _measures(layout, cell, metric)
        for model, cell in cells.items()
        if cell.scored.budgets
    }
    for row in dict.fromkeys([*measured, *outline.every_row]):
        seeds = [measured.get(seed, {}) for seed in outline.seeds(row)]
        for limit in (limit for limit in seeds[0] if all(limit in seed for seed in seeds)):
            budgets, measures = zip(*(seed[limit] for seed in seeds), strict=True)
            if each := of_seeds(measures).get((None, metric.name)):
                yield row, _summed(budgets), each


def _measures(layout: Layout, cell: Scored, metric: Metric) -> dict[int, tuple[Budget, Measures]]:
    *lower, own = cell.scored.budgets
    table = read_columns(layout.table(BUDGET_VALUES, cell.model, cell.task))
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
