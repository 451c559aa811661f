"""Standard errors of a mean, over items or over clusters of them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Values = NDArray[np.float64]
Codes = NDArray[np.intp]  # for each item, the number of its cluster or subject: 0, 1, 2, ...
ROUNDING = 1e-12  # a spread below this is only rounding


@dataclass(frozen=True, slots=True)
class Spread:
    """A standard error, with its degrees of freedom."""

    error: float  # NaN where there is too little to tell
    freedom: float  # its degrees of freedom

    def quantile(self, level: float = 0.975) -> float:
        return float(stdtrit(self.freedom, level))

    @property
    def margin(self) -> float:
        """Half the width of a 95% t interval."""
        return self.quantile() * self.error

    def p_value(self, difference: float) -> float:
        return 2 * float(stdtr(self.freedom, -abs(difference) / self.error))


UNKNOWN = Spread(math.nan, math.nan)


def spread_of_mean(values: Values, clusters: Codes | None = None) -> Spread:
    """Return the standard error of a mean.

    With clusters, this is CR2 with Satterthwaite's freedom (Bell and McCaffrey 2002). For clusters
    of one size, that is the t interval over their means. For uneven ones it is wider than the usual
    sandwich, which is too sure of itself when a few clusters hold most items.
    """
    n = len(values)
    if n < 2 or (clusters is not None and not clusters.any()):
        return UNKNOWN
    if clusters is None:
        return Spread(float(values.std(ddof=1)) / math.sqrt(n), n - 1)
    shares = np.bincount(clusters) / n
    sums = np.bincount(clusters, values - values.mean())
    error = math.sqrt((sums**2 / (1 - shares)).sum()) / n
    leverage = shares**2 / (1 - shares)
    return Spread(error, 1 / float((shares**2).sum() + leverage.sum() ** 2 - (leverage**2).sum()))


def combined(*parts: Spread) -> Spread:
    """Return the spread of a sum of independent terms (Satterthwaite 1946)."""
    variance = sum(part.error**2 for part in parts)
    if len(parts) == 1 or not variance:
        return parts[0]
    freedom = 1 / sum((part.error**2 / variance) ** 2 / part.freedom for part in parts)
    return Spread(math.sqrt(variance), freedom)
