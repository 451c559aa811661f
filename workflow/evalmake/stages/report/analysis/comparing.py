"""Paired tests of one score against another, and Holm's correction of each family of them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite, isnan
from typing import TypeVar

import numpy as np

from evalmake.scorers.metric import Metric
from evalmake.stages.report.measuring import Measured, Measures
from evalmake.stages.report.outline import Outline
from evalmake.stats.averages import Average
from evalmake.stats.measures import Measure
from evalmake.stats.paired import ALPHA, Difference, holm
from evalmake.stats.spread import ROUNDING

Key = tuple[str, str, str]  # a model or a row, a task and a metric
_MOST_CORPUS_SCORE = 100
_Compared = TypeVar("_Compared", Measure, Average)


@dataclass(frozen=True, slots=True)
class Comparison:
    metric: Metric
    difference: Difference
    n: int
    family: str  # `main` if a table shows it, or else `other`
    counted_as: Hashable  # the same for tests that repeat each other, as of pass@1 and accuracy
    p_adjusted: float | None = None
    family_size: int = 0

    @property
    def verdict(self) -> str:
        """Return `better` or `worse` if the difference is significant, and else nothing."""
        if self.p_adjusted is None or self.p_adjusted >= ALPHA:
            return ""
        return "better" if (self.difference.diff > 0) == self.metric.higher_is_better else "worse"


def comparison(
    metric: Metric, n: int, difference: Difference, is_shown: bool, counted_as: Hashable
) -> Comparison:
    """Return a comparison whose p-value is not adjusted yet."""
    if metric.kind == "corpus" and (difference.detectable or 0) > _MOST_CORPUS_SCORE:
        difference = replace(difference, detectable=None)
    return Comparison(metric, difference, n, "main" if is_shown else "other", counted_as)


def correct(comparisons: dict[Key, Comparison]) -> Counter[str]:
    """Set the adjusted p-values, and return each family's size. A repeated test counts once."""
    sizes: Counter[str] = Counter()
    for family in ("main", "other"):
        members = {key: each for key, each in comparisons.items() if each.family == family}
        tests = {each.counted_as: each.difference.p for each in members.values()}
        adjusted = dict(zip(tests, holm(list(tests.values())), strict=True))
        size = sizes[family] = sum(p is not None for p in tests.values())
        for key, each in members.items():
            comparisons[key] = replace(each, p_adjusted=adjusted[each.counted_as], family_size=size)
    return sizes


def first_of_same(
    names: Iterable[str], shown: Sequence[str], cells: Sequence[Measures]
) -> dict[str, str]:
    """Return for each metric the first that equals it on every item, with the shown ones first."""
    originals: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name not in shown):
        originals[name] = next((o for o in originals if _are_same(name, o, cells)), name)
    return originals


def comparable(measures: Measures) -> dict[str, Measured]:
    """Return the metrics of the whole task that can be better or worse, by their names."""
    return {
        name: each
        for (subject, name), each in measures.items()
        if subject is None and each.metric.higher_is_better is not None
    }


def bold_rows(
    outline: Outline,
    column: Mapping[str, _Compared],
    metric: Metric,
    compare: Callable[[_Compared, _Compared], Difference],
) -> list[str]:
    """Return the best rows and, with `bold: tied`, those that are not significantly worse."""
    known = {
        row: each for row, each in column.items() if row in outline.rows and not isnan(each.value)
    }
    if len(known) < 2 or metric.higher_is_better is None or outline.bold == "none":
        return []
    top = (max if metric.higher_is_better else min)(known.values(), key=lambda each: each.value)
    best = [r for r, each in known.items() if each is top or abs(each.value - top.value) < ROUNDING]
    if outline.bold == "best":
        return best
    # A selected row may repeat a checkpoint's own, and is then no further test.
    leader = next(tuple(outline.seeds(row)) for row in best if known[row] is top)
    others = {tuple(outline.seeds(row)): each for row, each in known.items()}
    del others[leader]
    adjusted = holm([compare(each, top).p for each in others.values()])
    close = {
        seeds
        for (seeds, each), p in zip(others.items(), adjusted, strict=True)
        if (isfinite(each.value) if p is None else p >= ALPHA)
    }
    return [row for row in known if row in best or tuple(outline.seeds(row)) in close]


def _are_same(metric: str, other: str, cells: Sequence[Measures]) -> bool:
    for own in cells:
        if (None, metric) in own and (None, other) in own:
            first, second = own[None, metric].measure, own[None, other].measure
            if first.noise.shape != second.noise.shape:
                return False
            gaps = [first.centre - second.centre, np.abs(first.noise - second.noise).max()]
            if not np.all(np.abs(gaps) < ROUNDING):
                return False
    return True
