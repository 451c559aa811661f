"""Compare two models item by item."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from scipy.special import bdtr

from evalmake.stats.intervals import Z, qualified
from evalmake.stats.measures import Measure
from evalmake.stats.sparse import unseen_weight
from evalmake.stats.spread import ROUNDING, Spread, Values, spread_of_mean

ALPHA = 0.05
_POWER = 0.8
_Z_POWER = 0.8416212335729143


@dataclass(frozen=True, slots=True)
class Difference:
    diff: float
    low: float | None = None
    high: float | None = None
    p: float | None = None
    detectable: float | None = None  # the least true difference that is found 4 times in 5, if any
    test: str = ""


def compare(model: Measure, baseline: Measure, same_seeds: bool = False) -> Difference:
    """Return the difference, whose interval leaves out 0 exactly when p is below `ALPHA`.

    Both must measure the same metric on the same items, in the same order. With `same_seeds`, both
    average the same trained models, as two prompts do, and so the seeds are paired too.
    """
    if model.is_binary and baseline.is_binary and model.clusters is None:
        return _binary(model.noise - baseline.noise)
    diff, paired = model.value - baseline.value, minus(model, baseline, same_seeds)
    spread = paired.spread
    if not math.isfinite(diff) or not math.isfinite(spread.error):
        return Difference(diff)
    if model.scores is not None and baseline.scores is not None:
        return _rates(paired, model.scores - baseline.scores)
    if spread.error < ROUNDING:  # A t test would have nothing to divide by.
        p = 1.0 if abs(diff) < ROUNDING else mcnemar(round(spread.freedom + 1), 0)
        return Difference(diff, p=p, test="sign")
    test = qualified("bootstrap" if model.resampled else "t", paired)
    p = spread.p_value(paired.centre)
    if model.is_log:
        return _logged(model, baseline, same_seeds, p, test)
    return t_test(diff, spread, test)


def t_test(diff: float, spread: Spread, name: str) -> Difference:
    """Return a difference with the interval and the p-value that its standard error gives."""
    low, high = diff - spread.margin, diff + spread.margin
    return Difference(diff, low, high, spread.p_value(diff), _detectable(spread), name)


def mcnemar(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value that a disagreement is as likely to go either way."""
    return (
        1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    )


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Return p-values adjusted for the number of tests (Holm 1979). None counts as no test."""
    order = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(order):
        adjusted[at] = highest = max(highest, min(1.0, (len(order) - rank) * p))
    return adjusted


def minus(
    first: Measure, second: Measure, same_seeds: bool = False, weight: float = 1, other: float = 1
) -> Measure:
    """Return the measure of a difference, item by item. The weights scale each side's noise."""
    seeds = [
        Spread(seed.error * scale, seed.freedom)
        for measure, scale in ((first, weight), (second, other))
        for seed in measure.seeds
    ]
    if same_seeds and first.by_seed is not None and second.by_seed is not None:
        seeds = [spread_of_mean(first.by_seed * weight - second.by_seed * other)]
    noise = first.noise * weight - second.noise * other
    return replace(first, centre=first.centre - second.centre, noise=noise, seeds=tuple(seeds))


def _detectable(spread: Spread) -> float:
    """Return the least true difference that a t test with this spread finds 4 times in 5."""
    return (spread.quantile() + spread.quantile(_POWER)) * spread.error


def _logged(model: Measure, baseline: Measure, same_seeds: bool, p: float, test: str) -> Difference:
    """Return the difference of two values, such as perplexities, that were tested as a ratio."""
    diff, scale = model.value - baseline.value, max(model.value, baseline.value)
    spread = minus(model, baseline, same_seeds, model.value / scale, baseline.value / scale).spread
    spread = replace(spread, error=spread.error * scale)
    near, far = abs(diff) - spread.margin, abs(diff) + spread.margin  # from 0
    if p >= ALPHA:
        near = min(near, 0.0)
    elif near <= 0:  # The least ratio that the test accepts says how near 0 the difference may be.
        ratio = minus(model, baseline, same_seeds)
        least = abs(ratio.centre) - ratio.spread.margin
        near = min(model.value, baseline.value) * math.expm1(least)
    low, high = (near, far) if diff > 0 else (-far, -near)
    return Difference(diff, low, high, p, _detectable(spread), test)


def _binary(gaps: Values) -> Difference:
    wins, losses, n = int((gaps > 0).sum()), int((gaps < 0).sum()), len(gaps)
    p, (low, high) = mcnemar(wins, losses), tango(wins, losses, n)
    if p >= ALPHA:  # The exact test is a little stricter than the one behind Tango's interval.
        low, high = min(low, 0.0), max(high, 0.0)
    # A difference of d needs at least that share of items to disagree, hence the floor.
    reach = (Z + _Z_POWER) ** 2 / n
    detectable = _possible(math.sqrt(reach * max((wins + losses) / n, reach)))
    return Difference((wins - losses) / n, low, high, p, detectable, "mcnemar")


def _rates(paired: Measure, gaps: Values) -> Difference:
    """Return the paired t test of two rates, allowing for items that the test happens to lack."""
    diff, spread = paired.centre, paired.spread
    spread = Spread(math.sqrt(spread.error**2 + unseen_variance(paired, gaps)), spread.freedom)
    # If a few large gaps make the difference, it is more likely too small than too large. The end
    # away from 0 moves out as Wilson's does, where the third moment over the second is 1 - 2p.
    sign, centred = math.copysign(1, diff), gaps - gaps.mean()
    skew = sign * float((centred**3).sum()) / max(float((centred**2).sum()), ROUNDING)
    shift = spread.quantile() ** 2 * max(skew, 0) / (2 * len(gaps))
    near = max(abs(diff) - spread.margin, -1.0)
    far = min(abs(diff) + shift + math.hypot(spread.margin, shift), 1.0)
    low, high = sorted((sign * near, sign * far))
    detectable = _possible(_detectable(spread))
    return Difference(diff, low, high, spread.p_value(diff), detectable, qualified("t", paired))


def unseen_variance(paired: Measure, gaps: Values) -> float:
    """Return what to add to the variance of two rates' difference, for items that a test lacks."""
    diff, units = paired.centre, paired.units
    if paired.spread.error < ROUNDING:  # That every item differs alike does not make it certain.
        return max(abs(diff) - diff**2, 0) / units + 2 / units**2
    # One item is assumed that only the model solves, and one that only the baseline does.
    return 2 * unseen_weight(gaps, paired.clusters) / units**2


def _possible(detectable: float) -> float | None:
    """Return None for a difference that two rates cannot have."""
    return detectable if detectable <= 1 else None


@lru_cache(maxsize=4096)  # Small tasks give the same counts again and again.
def tango(wins: int, losses: int, n: int) -> tuple[float, float]:
    """Return the differences of paired proportions that the score test accepts (Tango 1998)."""
    return -_tango_upper(losses, wins, n), _tango_upper(wins, losses, n)


def _tango_upper(wins: int, losses: int, n: int) -> float:
    low, high = (wins - losses) / n, 1.0
    for _ in range(50):
        diff = (low + high) / 2
        linear = (2 * n - wins + losses) * diff - wins - losses
        root = math.sqrt(max(linear**2 + 8 * n * losses * diff * (1 - diff), 0))
        variance = n * ((root - linear) / (2 * n) + diff * (1 - diff))
        accepted = (wins - losses - n * diff) ** 2 < Z**2 * variance
        low, high = (diff, high) if accepted else (low, diff)
    return high
