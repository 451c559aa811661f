"""Estimates with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from evalmake.stats.measures import Measure
from evalmake.stats.sparse import unseen_weight
from evalmake.stats.spread import ROUNDING, Spread, Values

Z = 1.959963984540054  # the normal distribution's 97.5% point
_PART_OF_AN_ITEM = 1 / 6


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float | None = None  # None where the items are too few, or too alike, to tell
    high: float | None = None
    method: str = ""


def wilson(share: float, n: float) -> tuple[float, float]:
    """Return the score interval of a proportion (Wilson 1927). It stays sound near 0 and 1."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


def estimate(measure: Measure) -> Estimate:
    """Return a measure's value and its 95% interval, by the method that suits it."""
    if measure.is_binary and measure.clusters is None:
        return Estimate(measure.value, *wilson(measure.centre, len(measure.noise)), "wilson")
    spread = measure.spread
    if not math.isfinite(spread.error):
        return Estimate(measure.value)
    if measure.scores is None and spread.error < ROUNDING:  # No spread seen is not certainty.
        return Estimate(measure.value)
    method, (low, high) = _bounds(measure, spread)
    return Estimate(
        measure.value, measure.unlogged(low), measure.unlogged(high), qualified(method, measure)
    )


def qualified(method: str, measure: Measure) -> str:
    """Return a method's name, with "clustered" and "seeds" added where they apply."""
    if measure.clusters is not None:
        method += " clustered"
    return f"{method} seeds" if measure.seeds else method


def _bounds(measure: Measure, spread: Spread) -> tuple[str, tuple[float, float]]:
    centre = measure.centre
    if measure.scores is not None:
        method = "wilson" if measure.is_binary else "wilson effective"
        return method, _rate_bounds(measure, measure.scores, spread)
    if (n := measure.resampled) and not measure.seeds:
        # Plain percentiles are too narrow for a small corpus (Hesterberg 2015).
        tail = float(ndtr(-spread.quantile() * math.sqrt(n / (n - 1))))
        low, high = np.quantile(measure.noise, [tail, 1 - tail]).tolist()
        return "bootstrap", (min(low, centre), max(high, centre))
    method = "bootstrap" if measure.resampled else "t"
    return method, (centre - spread.margin, centre + spread.margin)


def _rate_bounds(measure: Measure, scores: Values, spread: Spread) -> tuple[float, float]:
    """Return Wilson's interval for as many right-or-wrong items as would be this precise.

    The effective number of items is that of Korn and Graubard (1998).
    """
    share, n, units = measure.centre, len(scores), measure.units
    if spread.error < ROUNDING:  # That every item scored alike does not make the rate certain.
        return wilson(share, units)
    unseen = max(unseen_weight(end, measure.clusters) for end in (scores, 1 - scores)) / units
    effective = (share * (1 - share) + unseen) / (spread.error**2 + unseen / units)
    effective *= (Z / spread.quantile()) ** 2  # The spread is itself estimated.
    if measure.is_binary:
        effective = min(effective, n)  # Clusters add no precision.
    elif measure.clusters is None and not measure.seeds and measure.noise is scores:
        effective = max(effective, n)  # No scores vary more than right-or-wrong ones.
    low, high = wilson(share, effective)
    # A few right samples cannot rule out a rate that fewer would leave open, however evenly they
    # are spread. So up to a small part of one item, they count as right-or-wrong items would.
    least_high = wilson(min(share, _PART_OF_AN_ITEM / n), n)[1]
    most_low = wilson(max(share, 1 - _PART_OF_AN_ITEM / n), n)[0]
    return max(0.0, min(low, most_low)), min(1.0, max(high, least_high))
