"""Ticks and labels for a chart's axes."""

import math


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


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long text, since checkpoints differ at the end of their names."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
