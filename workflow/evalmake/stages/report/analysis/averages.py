"""Each model's average over several tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalmake.errors import EvalmakeError
from evalmake.scorers.metric import Metric
from evalmake.stages.report.analysis.shared_items import read_items, sharing_of
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.measuring import Measured
from evalmake.stats.averages import Average
from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Column:
    """One task's first metric in the tables, with each model's and each row's measure of it."""

    metric: Metric
    measured: dict[str, Measured]
    cell: Scored  # any one of the task's

    def counts(self, counts: Counter[str]) -> Counter[str]:
        """Return a cell's counts, with those of this metric's scorer under their plain names."""
        prefix = self.metric.scorer
        own = {
            name.removeprefix(prefix): n for name, n in counts.items() if name.startswith(prefix)
        }
        return Counter(dict(counts) | own)


def average_metric(columns: Mapping[str, Column]) -> Metric:
    """Return the metric of an average of tasks. Raise if their scales are not the same."""
    if len({_scale(column) for column in columns.values()}) > 1:
        each = (
            f"{t} gives {c.metric.name} by {c.cell.protocol.scorer}" for t, c in columns.items()
        )
        raise EvalmakeError(
            f"it is not computed, since its tasks are not on one scale: {'; '.join(each)}. "
            "Average only rates, or only one metric of one scorer. `report.metrics` chooses them"
        )
    names = {column.metric.name for column in columns.values()}
    name = names.pop() if len(names) == 1 else "score"
    return replace(next(iter(columns.values())).metric, name=name, scorer="")


def averages(
    layout: Layout, columns: Mapping[str, Column], names: Sequence[str]
) -> dict[str, Average]:
    """Return the average of each of the named models and rows that has a score on every task."""
    sharing = sharing_of([read_items(layout, task) for task in columns])
    return {
        name: Average([column.measured[name].measure for column in columns.values()], sharing)
        for name in names
        if all(name in column.measured for column in columns.values())
    }


def _scale(column: Column) -> tuple[object, ...]:
    """Return what says a task's scale. A plain mean's is up to its scorer, as a judge's is."""
    if column.metric.kind != "mean":
        return column.metric.scale
    scorers = [
        {key: value for key, value in scorer.items() if key == "name" or not isinstance(value, str)}
        for scorer in column.cell.protocol.scorers
    ]
    return (*column.metric.scale, repr(scorers))
