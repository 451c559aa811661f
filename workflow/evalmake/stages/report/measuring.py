"""From a cell's item values to a measure of each metric, overall and by subject."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalmake.scorers.metric import Figure, Metric
from evalmake.scorers.overlap.corpus import FORMULAS
from evalmake.scorers.samples_metrics import pass_at
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.figure_measures import measure_figures
from evalmake.stages.report.task_metrics import pass_size
from evalmake.stats import measures
from evalmake.stats.measures import Measure
from evalmake.stats.spread import Codes, Values
from evalmake.system.tables import read_columns, read_table_rows

_LABELS = ("id", "group", "cluster")


@dataclass(frozen=True, slots=True)
class Measured:
    metric: Metric
    measure: Measure
    n: int


# By subject, which is None for the whole task, and by the metric's name.
Measures = dict[tuple[str | None, str], Measured]


def measure_cell(cell: Scored, metrics: Sequence[Metric]) -> Measures:
    """Measure those of its task's metrics that the cell has enough samples for."""
    if cell.scored.figures:
        return measure_values(metrics, cell.values, cell.scored.figures)
    table = read_columns(cell.values)
    for metric in metrics:
        k = None if metric.column in table.column_names else pass_size(metric)
        if k and (chances := _pass_at(k, cell, metric.scorer)):
            table = table.append_column(metric.column, pa.array(chances))
    names = table.column_names
    return measure_table([m for m in metrics if m.formula or m.column in names], table)


def measure_values(
    metrics: Sequence[Metric], values: Path, figures: Sequence[Figure] = ()
) -> Measures:
    """Measure each metric, or the figures that a scorer listed, from each item's values."""
    if not figures:
        return measure_table(metrics, read_columns(values))
    agreed = {metric.name: metric for metric in metrics if metric.kind == "mean"}
    figures = [
        replace(each, metric=agreed.get(each.metric.name, each.metric))
        if each.metric.kind == "rate"
        else each
        for each in figures
    ]
    return {
        (figure.subject, figure.metric.name): Measured(figure.metric, measure, n)
        for figure, measure, n in measure_figures(figures, read_columns(values))
    }


def of_seeds(seeds: Sequence[Measures]) -> Measures:
    """Return the measures of a row that averages several trainings."""
    return {
        key: replace(first, measure=measures.over_seeds([seed[key].measure for seed in seeds]))
        for key, first in seeds[0].items()
        if all(key in seed for seed in seeds)
    }


def shown_metrics(rows: Sequence[Measures], wanted: Sequence[str]) -> list[Metric]:
    """Return the metrics for the tables: the wanted ones that exist, or each row's first."""
    known = {each.metric.name: each.metric for row in rows for each in row.values()}
    names = [name for name in wanted if name in known] or [next(iter(r))[1] for r in rows if r]
    return [known[name] for name in dict.fromkeys(names)]


def _pass_at(k: int, cell: Scored, scorer: str) -> list[float] | None:
    """Return each item's pass@K for a K that another model's number of samples brought in."""
    if k * cell.counts["items"] > cell.counts["samples"]:
        return None
    rows = read_table_rows(cell.samples, ["id", f"{scorer}score"])
    items = [
        [row[f"{scorer}score"] >= 1 for row in own] for _, own in groupby(rows, itemgetter("id"))
    ]
    if any(len(rights) < k for rights in items):
        return None
    return [pass_at(k, sum(rights), len(rights)) for rights in items]


def measure_table(metrics: Sequence[Metric], table: pa.Table) -> Measures:
    """Measure each metric, from each item's labels and values."""
    found: Measures = {}
    columns = {name: table[name].to_numpy() for name in table.column_names if name not in _LABELS}
    clusters, subjects = (_coded(table[name]) for name in ("cluster", "group"))
    if not clusters and any(metric.kind == "corpus" for metric in metrics):
        clusters = _coded(table["id"])  # so that resampling does not depend on the rows' order
    for subject, rows in _parts(subjects):
        own = {name: column[rows] for name, column in columns.items()}
        units = np.unique(clusters[1][rows], return_inverse=True)[1] if clusters else None
        for metric in metrics:
            together = None if table["cluster"].null_count and metric.kind != "corpus" else units
            n = len(table) if isinstance(rows, slice) else len(rows)
            found[subject, metric.name] = Measured(metric, _measure(metric, own, together), n)
            if subjects and subject is None and metric.kind == "rate":
                macro = replace(metric, name=f"{metric.name}_macro")
                measure = measures.macro_rate(own[metric.column], subjects[1], together)
                found[None, macro.name] = Measured(macro, measure, n)
    return found


def _measure(metric: Metric, columns: Mapping[str, Values], clusters: Codes | None) -> Measure:
    if metric.formula and clusters is not None:
        names = (f"{metric.column}.{number}" for number in range(len(columns)))
        statistics = [columns[name] for name in names if name in columns]
        return measures.corpus(FORMULAS[metric.formula], statistics, clusters)
    if metric.per:
        ratio = measures.exp_ratio if metric.kind == "exp_ratio" else measures.ratio
        return ratio(columns[metric.column], columns[metric.per], clusters)
    average = measures.rate if metric.kind == "rate" else measures.mean
    return average(columns[metric.column], clusters)


def _coded(labels: pa.ChunkedArray) -> tuple[list[str], Codes] | None:
    """Return the distinct labels in order, and each row's place among them."""
    if labels.null_count:
        return None
    texts = labels.to_pylist()
    places = {name: place for place, name in enumerate(sorted(set(texts)))}
    return list(places), np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))


def _parts(subjects: tuple[list[str], Codes] | None) -> Iterator[tuple[str | None, Codes | slice]]:
    """Yield all rows under None, and then each subject with its rows."""
    yield None, slice(None)
    if subjects:
        names, codes = subjects
        ends = np.cumsum(np.bincount(codes))[:-1]
        yield from zip(names, np.split(np.argsort(codes, kind="stable"), ends), strict=True)
