"""Allow for the items that a small test happens to lack.

When a few items carry a whole result, their spread says little: 30 hard problems can easily lack
the one that a model always solves. Intervals of rates then assume such an item besides those seen.
"""

import numpy as np

from evalmake.stats.spread import ROUNDING, Codes, Values

# These are checked by benchmarks/interval_coverage.py.
_FEW_ITEMS = 6  # or a fifth of all, if that is fewer
_STEEPNESS = 8


def unseen_weight(amounts: Values, clusters: Codes | None) -> float:
    """Return how much the assumed item counts: 1 if few items make up this sum, and 0 if many do.

    A fixed weight would widen intervals that need no help, such as ROUGE's, by half or more.
    Where there are clusters, read "cluster" for "item".
    """
    sizes = np.abs(amounts) if clusters is None else np.bincount(clusters, np.abs(amounts))
    if sizes.max() < ROUNDING:
        return 1.0
    carrying = float(sizes.sum() ** 2 / (sizes**2).sum())  # Kish's effective number of items
    return 1 / (1 + (carrying / min(_FEW_ITEMS, len(sizes) / 5)) ** _STEEPNESS)
