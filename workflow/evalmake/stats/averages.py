"""The mean of several tasks' scores, in which each task counts alike however many items it has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalmake.stats.intervals import Estimate, Z, estimate
from evalmake.stats.measures import Measure
from evalmake.stats.paired import Difference, minus, t_test, unseen_variance
from evalmake.stats.sharing import Sharing, length, spread_of_sum
from evalmake.stats.spread import ROUNDING, Spread, Values, combined, spread_of_mean


@dataclass(frozen=True, slots=True)
class Average:
    """One model's, or one row of seeds', measure of each task. All are on one scale."""

    parts: Sequence[Measure]
    sharing: Sharing

    @property
    def value(self) -> float:
        return math.fsum(part.value for part in self.parts) / len(self.parts)

    @property
    def weights(self) -> Values:
        return np.full(len(self.parts), 1 / len(self.parts))

    @property
    def seed_deviation(self) -> float | None:
        """Return the standard deviation of the seeds' own averages, or None for one seed."""
        if any(part.by_seed is None for part in self.parts):
            return None
        values = [[p.unlogged(centre) for centre in np.asarray(p.by_seed)] for p in self.parts]
        return float(np.mean(values, axis=0).std(ddof=1))


def estimate_average(average: Average) -> Estimate:
    """Return an average and its 95% interval.

    That is a t interval, which for rates is widened to what the tasks' own intervals add up to
    (MOVER: Zou and Donner 2008). So a small task that nobody solves is not taken as certain.
    """
    parts, weights = [_unlogged(part) for part in average.parts], average.weights
    over_items, correlations = spread_of_sum(parts, weights, average.sharing)
    seeds = _seed_spread(parts, weights)
    value, spread = average.value, combined(over_items, *seeds)
    if not (math.isfinite(value) and math.isfinite(spread.error)):
        return Estimate(value)
    method = _named("t average", average.sharing, seeds)
    if any(part.scores is None for part in parts):
        if spread.error < ROUNDING:
            return Estimate(value)
        return Estimate(value, value - spread.margin, value + spread.margin, method)
    own = [estimate(replace(part, seeds=())) for part in parts]
    reaches = np.abs([[e.value - np.float64(e.low), np.float64(e.high) - e.value] for e in own]).T
    by_seeds = [Z * seed.error for seed in seeds]
    down, up = (
        max(spread.margin, math.hypot(length(weights * reach, correlations), *by_seeds))
        for reach in reaches
    )
    return Estimate(value, max(value - down, 0.0), min(value + up, 1.0), method)


def compare_averages(model: Average, baseline: Average) -> Difference:
    """Return the difference of two averages of the same tasks, paired item by item."""
    weights = model.weights
    own, others = ([_unlogged(part) for part in each.parts] for each in (model, baseline))
    gaps = [minus(first, second) for first, second in zip(own, others, strict=True)]
    over_items, _ = spread_of_sum(gaps, weights, model.sharing)
    seeds = [*_seed_spread(own, weights), *_seed_spread(others, weights)]
    # The items that a test may lack are assumed once, in the task where they would count most.
    unseen = [
        weight**2 * unseen_variance(gap, first.scores - second.scores)
        for weight, gap, first, second in zip(weights, gaps, own, others, strict=True)
        if first.scores is not None and second.scores is not None
    ]
    spread = combined(over_items, *seeds)
    spread = replace(spread, error=math.sqrt(spread.error**2 + max(unseen, default=0)))
    name = _named("t average", model.sharing, seeds)
    return _tested(model.value - baseline.value, spread, name, bool(unseen))


def compare_on_other_items(first: Measure, second: Measure, sharing: Sharing) -> Difference:
    """Return the difference of one model's scores on two sets of items, which may overlap."""
    parts, weights = [_unlogged(first), _unlogged(second)], np.array([1.0, -1.0])
    seeds = _seed_spread(parts, weights)
    spread = combined(spread_of_sum(parts, weights, sharing)[0], *seeds)
    is_rate = first.scores is not None
    if is_rate:  # One more item is assumed on each side, so that a rate of 0 or 1 is not certain.
        unseen = sum(1 / part.units**2 for part in parts)
        spread = replace(spread, error=math.sqrt(spread.error**2 + unseen))
    return _tested(first.value - second.value, spread, _named("welch", sharing, seeds), is_rate)


def _tested(diff: float, spread: Spread, name: str, is_rate: bool) -> Difference:
    if not (math.isfinite(diff) and math.isfinite(spread.error)):
        return Difference(diff)
    if spread.error < ROUNDING:  # A t test would have nothing to divide by.
        return Difference(diff, p=1.0 if abs(diff) < ROUNDING else None, test=name)
    found = t_test(diff, spread, name)
    if not is_rate:
        return found
    low, high = max(diff - spread.margin, -1.0), min(diff + spread.margin, 1.0)
    detectable = found.detectable if (found.detectable or 0) <= 1 else None
    return replace(found, low=low, high=high, detectable=detectable)


def _unlogged(part: Measure) -> Measure:
    """Return a measure such as a perplexity on its own scale, by the delta method."""
    if not part.is_log:
        return part
    by_seed = None if part.by_seed is None else part.by_seed * part.value
    return replace(
        part, centre=part.value, noise=part.noise * part.value, by_seed=by_seed, is_log=False
    )


def _seed_spread(parts: Sequence[Measure], weights: Values) -> list[Spread]:
    """Return what seeds add. Each seed is summed first, since a good one is good at all tasks."""
    by_seed = [part.by_seed for part in parts if part.by_seed is not None]
    return [spread_of_mean(weights @ np.array(by_seed))] if by_seed else []


def _named(method: str, sharing: Sharing, seeds: Sequence[Spread]) -> str:
    if len(sharing.blocks) < len(sharing.units):
        method += " shared"
    return f"{method} seeds" if seeds else method
