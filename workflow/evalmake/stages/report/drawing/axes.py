"""Ticks and labels for a chart's axes."""

import math
from collections.abc import Callable, Sequence

from evalmake.stages.report.drawing.labels import text_width

Scale = Callable[[float], float]


def ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """Return about five round values, from at most `low` to at least `high`."""
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        room = abs(high) / 10 or 1
        low, high = (low - room if low else low), high + room
    rough = max((high - low) / 5, whole)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [step * number for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


def tick_label(value: float) -> str:
    return f"{value / 1000:g}k" if 1e4 <= abs(value) < 1e7 else f"{value:g}"


def thinned(labels: Sequence[str], spacing: float) -> list[str]:
    """Return the labels of ticks that are `spacing` apart, with those blank that would overlap."""
    every = math.ceil((max(map(text_width, labels)) + 4) / spacing)
    return ["" if at % every else label for at, label in enumerate(labels)]


def linear(marks: Sequence[float], start: float, end: float) -> Scale:
    """Return the scale that puts the first mark at `start` and the last at `end`."""
    return lambda value: start + (value - marks[0]) / (marks[-1] - marks[0]) * (end - start)
