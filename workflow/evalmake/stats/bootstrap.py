"""Resample a corpus metric, which is a formula of sums and not a mean."""

from collections.abc import Callable, Sequence

import numpy as np

from evalmake.stats.spread import Codes, Values

RESAMPLES = 1000
_MOST_UNITS = 5000


def resample(
    formula: Callable[[Sequence[float]], float], statistics: Sequence[Values], units: Codes
) -> tuple[Values, int]:
    """Return the metric in each resample of the units (items or clusters), and their number.

    The draws depend on `units` alone, so two models' resamples are paired. Very many units are
    first dealt at random into blocks, which bounds the cost and leaves the variance as it is.
    """
    random = np.random.RandomState(0)  # NumPy promises never to change this generator's stream.
    count = int(units.max()) + 1
    if count > _MOST_UNITS:
        units, count = (random.permutation(count) % _MOST_UNITS)[units], _MOST_UNITS
    sums = np.stack([np.bincount(units, column) for column in statistics], axis=1)
    draws = (np.bincount(random.randint(count, size=count), None, count) for _ in range(RESAMPLES))
    return np.array([formula((times @ sums).tolist()) for times in draws], np.float64), count
