"""Whether the order of the models depends on the variant of a task."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from evalmake.scorers.metric import Metric
from evalmake.stages.report.measuring import Measures
from evalmake.stages.report.outline import Outline
from evalmake.stats.paired import ALPHA, compare
from evalmake.stats.spread import ROUNDING


@dataclass(frozen=True, slots=True)
class Swap:
    """Two rows of which the first is ahead with one variant, and behind with another."""

    first: str
    second: str
    ahead_with: str
    behind_with: str
    p: float  # that both leads are real, corrected for every pair and variant that was looked at

    @property
    def is_significant(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True, slots=True)
class Ranking:
    metric: Metric
    values: dict[str, dict[str, float]]  # by row, and then by variant
    swaps: list[Swap]  # the surest first
    pairs: int  # of rows

    def rank(self, row: str, variant: str) -> int:
        """Return a row's place with one variant. The best is 1, and equal scores share a place."""
        sign, own = 1 if self.metric.higher_is_better else -1, self.values[row][variant]
        return 1 + sum(sign * (each[variant] - own) > ROUNDING for each in self.values.values())


def ranking(
    outline: Outline, measured: Mapping[str, Mapping[str, Measures]], name: str
) -> Ranking | None:
    """Rank the tables' rows that have the metric in every variant that gives it."""
    key = None, name
    variants = [v for v, rows in measured.items() if any(key in own for own in rows.values())]
    distinct = {tuple(outline.seeds(row)): row for row in outline.rows}.values()
    rows = {
        row: {variant: measured[variant][row][key] for variant in variants}
        for row in distinct
        if all(key in measured[variant].get(row, ()) for variant in variants)
    }
    values = {row: {v: each.measure.value for v, each in own.items()} for row, own in rows.items()}
    values = {row: own for row, own in values.items() if all(map(math.isfinite, own.values()))}
    metrics = [each.metric for own in rows.values() for each in own.values()]
    if len(variants) < 2 or not values or len({metric.kind for metric in metrics}) > 1:
        return None
    sign, pairs, swaps = 1 if metrics[0].higher_is_better else -1, list(combinations(values, 2)), []
    for first, second in pairs:
        leads = {v: sign * (values[first][v] - values[second][v]) for v in variants}
        most, least = max(leads, key=leads.__getitem__), min(leads, key=leads.__getitem__)
        if leads[most] > ROUNDING and leads[least] < -ROUNDING:
            tests = (
                compare(rows[first][v].measure, rows[second][v].measure) for v in (most, least)
            )
            # Both leads must hold (an intersection-union test), with Bonferroni's correction.
            p = max(1.0 if test.p is None else test.p for test in tests)
            swaps.append(Swap(first, second, most, least, min(1.0, p * len(variants) * len(pairs))))
    return Ranking(metrics[0], values, sorted(swaps, key=lambda swap: swap.p), len(pairs))
