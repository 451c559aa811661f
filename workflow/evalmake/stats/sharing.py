"""Tasks that share items, and the standard error of a sum of their scores.

Two prompts for one dataset, or its translations, are hard or easy on the same items. Their scores
move together, so their average is less certain than that of two unrelated tasks.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalmake.stats.measures import Measure
from evalmake.stats.spread import ROUNDING, Codes, Spread, Values, combined, spread_of_mean


@dataclass(frozen=True, slots=True)
class Sharing:
    """How the items of several tasks hang together. Tasks are numbered from 0."""

    units: list[Codes]  # for each task, each item's unit. Items of different units are independent
    blocks: list[list[int]]  # the sets of tasks that share units, and each other task alone


def find_sharing(tasks: Sequence[Sequence[Iterable[Hashable]]]) -> Sharing:
    """Return the units of some tasks' items. Items that have any label in common are one unit."""
    codes = _joined([labels for items in tasks for labels in items])
    units = np.split(codes, np.cumsum([len(items) for items in tasks])[:-1])
    blocks = _joined([np.unique(own).tolist() for own in units])
    return Sharing(units, [np.flatnonzero(blocks == n).tolist() for n in range(blocks.max() + 1)])


def spread_of_sum(
    parts: Sequence[Measure], weights: Values, sharing: Sharing
) -> tuple[Spread, NDArray[np.float64]]:
    """Return the spread over items of a weighted sum of scores, and the scores' correlations.

    Unrelated tasks' variances add, as in Welch's test. For tasks with all their items in common,
    this is the spread of each item's own weighted sum.
    """
    correlations, spreads = np.eye(len(parts)), []
    for block in sharing.blocks:
        own = [_over_units(parts[task], sharing.units[task]) for task in block]
        if len(block) > 1:
            found = _correlations([parts[t] for t in block], [sharing.units[t] for t in block])
            # Where the items cannot tell, assume whichever widens the interval.
            overlaps = _overlaps([sharing.units[task] for task in block])
            cautious = overlaps * (np.outer(weights[block], weights[block]) > 0)
            correlations[np.ix_(block, block)] = np.where(np.isnan(found), cautious, found)
        error = length(weights[block] * [s.error for s in own], correlations[np.ix_(block, block)])
        spreads.append(Spread(error, min(spread.freedom for spread in own)))
    return combined(*spreads), correlations


def length(terms: Values, correlations: NDArray[np.float64]) -> float:
    """Return the size of a sum of correlated errors."""
    return math.sqrt(max(float(terms @ correlations @ terms), 0))


def _joined(members: Sequence[Iterable[Hashable]]) -> Codes:
    """Return a number for each member, the same for all that a chain of labels connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts: dict[Hashable, int] = {}
    links = [(n, firsts.setdefault(label, n)) for n, own in enumerate(members) for label in own]
    ends = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(len(members),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _over_units(part: Measure, units: Codes) -> Spread:
    distinct, codes = np.unique(units, return_inverse=True)
    if part.resampled or len(distinct) == len(units):
        return part.item_spread
    return spread_of_mean(part.noise, codes)


def _correlations(parts: Sequence[Measure], units: Sequence[Codes]) -> NDArray[np.float64]:
    """Return the correlation of each pair of scores, or NaN where the items cannot tell."""
    if parts[0].resampled:
        pulls = np.array([part.noise - part.noise.mean() for part in parts])
        draws = [
            (own.tobytes(), np.asarray(p.drawn).tobytes())
            for p, own in zip(parts, units, strict=True)
        ]
        is_known = np.array([[first == second for first in draws] for second in draws])
    else:
        count = max(int(own.max()) for own in units) + 1
        pulls = np.array([_pulls(p.noise, own, count) for p, own in zip(parts, units, strict=True)])
        is_known = np.ones((len(parts),) * 2, np.bool_)
    sizes = np.linalg.norm(pulls, axis=1)
    is_known &= np.outer(sizes > ROUNDING, sizes > ROUNDING)
    found = np.full(is_known.shape, np.nan)
    np.divide(pulls @ pulls.T, np.outer(sizes, sizes), out=found, where=is_known)
    return found


def _pulls(noise: Values, units: Codes, count: int) -> Values:
    """Return each unit's part in a score's error, scaled as in `spread_of_mean`."""
    shares = np.bincount(units, minlength=count) / len(units)
    sums = np.bincount(units, noise - noise.mean(), count)
    return sums / np.sqrt(np.maximum(1 - shares, ROUNDING))


def _overlaps(units: Sequence[Codes]) -> NDArray[np.float64]:
    """Return the correlations that scores would have if shared units always scored alike."""
    count = max(int(own.max()) for own in units) + 1
    held = np.array([np.bincount(own, minlength=count) for own in units], np.float64)
    held /= np.linalg.norm(held, axis=1, keepdims=True)
    return np.asarray(held @ held.T, np.float64)
