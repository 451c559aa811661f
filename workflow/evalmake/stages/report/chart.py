"""The shape of a chart. `svg` draws it, for the page and for the figures."""

from collections.abc import Sequence
from dataclasses import dataclass

# Okabe and Ito's colours, which stay apart for colour-blind readers. Markers differ too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
MOST_BANDS = 3  # More would hide one another, so more curves get bars.


@dataclass(frozen=True, slots=True)
class Point:
    value: float
    low: float
    high: float
    x: float = 0  # on a curve, or else the number of its row
    inner: tuple[float, float] | None = None  # a narrower range, drawn thick


@dataclass(frozen=True, slots=True)
class Series:
    label: str
    points: Sequence[Point]


@dataclass(frozen=True, slots=True)
class Chart:
    """What to draw.

    With an `x_label` each series is a curve. With `rows` it has a dot in each of them. With neither
    it is one dot, in a row of its own.
    """

    kind: str  # its key in `CAPTIONS`
    name: str  # for its files
    title: str
    value_label: str
    series: Sequence[Series]
    x_label: str = ""
    log_x: bool = False
    reference: Series | None = None  # one point, drawn as a level across the others
    rows: Sequence[str] = ()  # their names

    @property
    def has_panels(self) -> bool:
        """Return whether it has more curves than there are colours, so that each gets a panel."""
        return bool(self.x_label) and len(self.series) > len(COLOURS)
