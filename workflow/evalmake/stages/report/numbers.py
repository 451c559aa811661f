"""Numbers as a reader sees them."""

import math
from dataclasses import dataclass
from decimal import Decimal

from evalmake.scorers.metric import Metric
from evalmake.stages.report.analysis.comparing import Comparison
from evalmake.stages.report.findings import Score

UNKNOWN = "n/a"


@dataclass(frozen=True, slots=True)
class Entry:
    """A figure in a table, with its interval if it has one."""

    value: str
    interval: tuple[str, str] | None = None
    bold: bool = False
    deviation: str | None = None  # over seeds, in place of an interval

    @property
    def brackets(self) -> str:
        """Return what follows the value: `[low, high]`, `± deviation` or nothing."""
        if self.deviation:
            return f"± {self.deviation}"
        return "[{}, {}]".format(*self.interval) if self.interval else ""


def scale(metric: Metric) -> int:
    return 100 if metric.kind == "rate" else 1


def with_unit(metric: Metric) -> str:
    """Return a metric's heading: its name, "(%)" for a rate, and "↓" if lower is better."""
    heading = f"{metric.name} (%)" if metric.kind == "rate" else metric.name
    return f"{heading} ↓" if metric.higher_is_better is False else heading


def shown(value: float | None, metric: Metric, digits: int, sign: str = "") -> str:
    """Return a value as text, and a rate as a percentage with `digits` decimals."""
    return _rounded(value, scale(metric), digits + _more_digits(metric), sign)


def as_fraction(value: float | None, metric: Metric, digits: int, sign: str = "") -> str:
    """Return the same digits as `shown` does, but with a rate between 0 and 1."""
    return _rounded(value, 1, digits + (2 if metric.kind == "rate" else _more_digits(metric)), sign)


def _more_digits(metric: Metric) -> int:
    """Return how many more decimals than a percentage a metric gets, as it may be small."""
    return {"rate": 0, "corpus": 0, "exp_ratio": 1}.get(metric.kind, 2)


def _rounded(value: float | None, factor: int, decimals: int, sign: str) -> str:
    """Round in decimal, and a tie to even. In binary, 0.4875 would go down and 48.75 up."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if abs(value) >= 1e6:
        return f"{value:{sign}.2e}"
    return f"{Decimal(f'{value:.12g}') * factor:{sign}z.{decimals}f}"


def score_entry(score: Score, digits: int, bold: bool = False, spread: str = "interval") -> Entry:
    """Return a score as `report.spread` asks: with its `interval`, its `std`, or `none`."""
    found = score.estimate
    value, low, high = (
        shown(x, score.metric, digits) for x in (found.value, found.low, found.high)
    )
    if spread == "std" and score.seed_deviation is not None:
        return Entry(value, None, bold, shown(score.seed_deviation, score.metric, digits))
    return Entry(value, None if found.low is None or spread != "interval" else (low, high), bold)


def difference_entry(comparison: Comparison, digits: int) -> Entry:
    found, metric = comparison.difference, comparison.metric
    diff, low, high = (shown(x, metric, digits, "+") for x in (found.diff, found.low, found.high))
    return Entry(diff, None if found.low is None else (low, high), bool(comparison.verdict))


def p_value(p: float | None) -> str:
    return UNKNOWN if p is None else "<0.001" if p < 0.001 else _rounded(p, 1, 3, "")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
