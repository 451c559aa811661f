"""Measure the figures that a scorer has listed itself, each over some of the subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evalmake.scorers.metric import Figure
from evalmake.stats import measures
from evalmake.stats.measures import Measure
from evalmake.stats.spread import Codes


def measure_figures(
    figures: Sequence[Figure], table: pa.Table
) -> Iterator[tuple[Figure, Measure, int]]:
    """Yield each figure with its measure and its number of items, from a table of their values."""
    by_subject: dict[str, list[int]] = {}
    for row, subject in enumerate(table["group"].to_pylist()):
        by_subject.setdefault(subject, []).append(row)
    for figure in figures:
        parts = [np.array(by_subject[name]) for name in figure.weights] or [np.arange(len(table))]
        count = sum(map(len, parts))
        if figure.value is None:
            yield figure, _of_items(figure, table, parts), count
        elif figure.resamples:
            yield figure, Measure(figure.value, np.array(figure.resamples), resampled=count), count
        else:
            yield figure, Measure(figure.value, np.zeros(1), resampled=1), count


def _of_items(figure: Figure, table: pa.Table, parts: list[Codes]) -> Measure:
    metric, rows = figure.metric, np.concatenate(parts)
    column, sizes = table[metric.column].take(rows), [len(part) for part in parts]
    weights = np.array(list(figure.weights.values()) or [1], float)
    subjects = np.repeat(np.arange(len(parts)), sizes)
    values = column.fill_null(0).to_numpy()
    if not (metric.per or column.null_count):
        if len(parts) == 1 or np.array_equal(weights, sizes):
            return (measures.rate if metric.kind == "rate" else measures.mean)(values)
        macro = measures.macro_rate(values, subjects)
        return macro if metric.kind == "rate" else replace(macro, scores=None)
    # A mean that some items have no value for is a ratio too. They keep their places, for pairing.
    per = table[metric.per].take(rows).fill_null(0) if metric.per else column.is_valid()
    bottoms = per.to_numpy().astype(float)
    ratio = measures.exp_ratio if metric.kind == "exp_ratio" else measures.ratio
    own = [ratio(values[subjects == n], bottoms[subjects == n]) for n in range(len(parts))]
    return own[0] if len(own) == 1 else _averaged(own, weights / weights.sum())


def _averaged(parts: Sequence[Measure], shares: Sequence[float] | np.ndarray) -> Measure:
    """Measure the weighted mean of ratios over different items, by the delta method."""
    count = sum(len(part.noise) for part in parts)
    pulls = [
        part.noise * share * (part.value if part.is_log else 1) * count / len(part.noise)
        for part, share in zip(parts, shares, strict=True)
    ]
    return Measure(float(np.dot(shares, [part.value for part in parts])), np.concatenate(pulls))
