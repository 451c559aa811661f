"""Whether the order of the models depends on the variant of a task."""

import math
from collections.abc import Iterator, Mapping, Sequence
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
    pairs, sign = list(combinations(values, 2)), 1 if metrics[0].higher_is_better else -1
    sets = [*variants_by_point(outline, variants).values(), variants]
    swaps = []
    for first, second in pairs:
        leads = {v: sign * (values[first][v] - values[second][v]) for v in variants}
        found = []
        for ahead, behind in _opposite_leads(leads, sets):
            tests = (
                compare(rows[first][v].measure, rows[second][v].measure) for v in (ahead, behind)
            )
            # Both leads must hold (an intersection-union test), with Bonferroni's correction.
            p = max(1.0 if test.p is None else test.p for test in tests)
            found.append(Swap(first, second, ahead, behind, min(1, p * len(variants) * len(pairs))))
        # A swap at one point of the grid comes first, since there only the prompt differs.
        swaps += sorted(found, key=lambda swap: not swap.is_significant)[:1]
    return Ranking(metrics[0], values, sorted(swaps, key=lambda swap: swap.p), len(pairs))


def variants_by_point(outline: Outline, variants: Sequence[str]) -> dict[str, list[str]]:
    """Return the variants at each point of their grid, where that is several but not all."""
    known = {name: each for own in outline.ablations.values() for name, each in own.items()}
    points: dict[str, list[str]] = {}
    for variant in variants:
        points.setdefault(known[variant].point, []).append(variant)
    return {point: own for point, own in points.items() if 1 < len(own) < len(variants)}


def _opposite_leads(
    leads: Mapping[str, float], sets: Sequence[Sequence[str]]
) -> Iterator[tuple[str, str]]:
    """Yield the variants of the largest lead and the largest lag, in each set that has both."""
    for variants in sets:
        most, least = max(variants, key=leads.__getitem__), min(variants, key=leads.__getitem__)
        if leads[most] > ROUNDING and leads[least] < -ROUNDING:
            yield most, least
