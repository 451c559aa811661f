"""Search for the highest rate of queries that a system can keep up with."""

import math
from collections.abc import Callable

_WITHIN = 1.05
_MOST_TRIES = 14
_MOST_HALVINGS = 3  # Each takes twice as long as the one before.


def highest_valid(holds: Callable[[float], bool], first: float) -> float | None:
    """Return about the highest rate for which `holds` is true, or None if there is none.

    It doubles or halves the rate until the answer changes, and then bisects.
    """
    low, high, rate = 0.0, math.inf, first
    for _ in range(_MOST_TRIES):
        if holds(rate):
            low = rate
        else:
            high = rate
        if high <= low * _WITHIN or (high <= first / 2**_MOST_HALVINGS and not low):
            break
        if high == math.inf:
            rate = low * 2
        elif low:
            rate = math.sqrt(low * high)
        else:
            rate = high / 2
    return low or None
