"""A metric's value over some items, with what is needed to say how sure it is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalmake.stats.bootstrap import resample
from evalmake.stats.spread import UNKNOWN, Codes, Spread, Values, combined, spread_of_mean


@dataclass(frozen=True, slots=True)
class Measure:
    """A metric's value and its noise. Measures of the same items can be subtracted and averaged."""

    centre: float  # the value, or its logarithm
    noise: Values  # each item's pull on the centre; or the centre in each bootstrap resample
    clusters: Codes | None = None
    resampled: int = 0  # how many units a bootstrap drew
    drawn: Codes | None = None  # each item's unit in that bootstrap
    scores: Values | None = None  # of a rate: each item's, between 0 and 1
    is_binary: bool = False  # the plain mean of scores that are all 0 or 1
    is_log: bool = False
    seeds: tuple[Spread, ...] = ()  # what training seeds add
    by_seed: Values | None = None  # each training seed's own centre

    @property
    def value(self) -> float:
        return self.unlogged(self.centre)

    def unlogged(self, centre: float) -> float:
        if not self.is_log:
            return centre
        return math.inf if centre > 709 else math.exp(centre)

    @property
    def seed_deviation(self) -> float | None:
        """Return the standard deviation of the seeds' values, or None if there is one seed."""
        if self.by_seed is None:
            return None
        return float(np.std([self.unlogged(centre) for centre in self.by_seed], ddof=1))

    @property
    def item_spread(self) -> Spread:
        if not self.resampled:
            return spread_of_mean(self.noise, self.clusters)
        if (n := self.resampled) > 1:
            return Spread(float(self.noise.std(ddof=1)) * math.sqrt(n / (n - 1)), n - 1)
        return UNKNOWN

    @property
    def units(self) -> float:
        """Return the number of items or, in effect, of clusters."""
        return len(self.noise) if self.clusters is None else self.item_spread.freedom + 1

    @property
    def spread(self) -> Spread:
        return combined(self.item_spread, *self.seeds)


def mean(values: Values, clusters: Codes | None = None) -> Measure:
    return Measure(float(values.mean()), values, clusters)


def rate(values: Values, clusters: Codes | None = None) -> Measure:
    """Measure the mean of values between 0 and 1."""
    is_binary = bool(((values == 0) | (values == 1)).all())
    return Measure(float(values.mean()), values, clusters, scores=values, is_binary=is_binary)


def macro_rate(values: Values, subjects: Codes, clusters: Codes | None = None) -> Measure:
    """Measure the mean of the subjects' means."""
    sizes, sums = np.bincount(subjects), np.bincount(subjects, values)
    centre = float((sums / sizes).mean())
    # An item is compared with its subject's others and one average item, so that a subject of one
    # item has a spread too. Clusters may be whole subjects, and that would cancel out over them.
    expected = (sums[subjects] - values + centre) / sizes[subjects] if clusters is None else centre
    weights = len(values) / (len(sizes) * sizes[subjects])
    return Measure(centre, (values - expected) * weights, clusters, scores=values)


def ratio(tops: Values, bottoms: Values, clusters: Codes | None = None) -> Measure:
    """Measure a ratio of sums, made linear by the delta method."""
    centre = float(tops.sum() / bottoms.sum())
    return Measure(centre, (tops - centre * bottoms) / bottoms.mean(), clusters)


def exp_ratio(tops: Values, bottoms: Values, clusters: Codes | None = None) -> Measure:
    return replace(ratio(tops, bottoms, clusters), is_log=True)


def corpus(
    formula: Callable[[Sequence[float]], float], statistics: Sequence[Values], units: Codes
) -> Measure:
    """Measure a formula of sums, such as BLEU, with bootstrap resamples for its noise."""
    resamples, count = resample(formula, statistics, units)
    value = formula([float(own.sum()) for own in statistics])
    return Measure(value, resamples, resampled=count, drawn=units)


def over_seeds(runs: Sequence[Measure]) -> Measure:
    """Average several trainings of one recipe. Both the items and the seeds count as samples."""
    if len(runs) == 1:
        return runs[0]
    centres = np.array([run.centre for run in runs])
    scores = [run.scores for run in runs if run.scores is not None]
    return replace(
        runs[0],
        centre=float(centres.mean()),
        noise=np.mean([run.noise for run in runs], axis=0),
        scores=np.mean(scores, axis=0) if scores else None,
        is_binary=False,
        seeds=(spread_of_mean(centres),),
        by_seed=centres,
    )
