"""The SVG elements that charts are made of. `chart.css` styles them."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from evalmake.stages.report.chart import COLOURS, Point
from evalmake.stages.report.drawing.labels import plain

WIDTH = 400  # of a chart that is one column wide
LINE = 13  # from one line of a name to the next
_MARKERS = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0-4.5 4 7.5h-8z",
    "m0 4.5 4-7.5h-8z",
)


def add(parent: Element, tag: str, style: str, text: str = "", **values: float | str) -> Element:
    written = {k: v if isinstance(v, str) else f"{v:.1f}" for k, v in values.items()}
    element = SubElement(parent, tag, {"class": style} if style else {}, **written)
    element.text = plain(text)
    return element


def add_lines(parent: Element, style: str, lines: Sequence[str], x: float, y: float) -> None:
    """Add lines of text. The first stands on `y`."""
    for at, line in enumerate(lines):
        add(parent, "text", style, line, x=x, y=y + LINE * at)


def add_group(parent: Element, number: int) -> Element:
    """Add a group for the shapes of one series, in that series' colour."""
    colour = number % len(COLOURS)
    return add(parent, "g", f"colour{colour}", color=COLOURS[colour])


def add_marker(parent: Element, number: int, x: float, y: float, tip: str = "") -> None:
    shape = _MARKERS[number % len(_MARKERS)]
    add(add(parent, "path", "marker", d=f"M{x:.1f} {y:.1f}{shape}"), "title", "", tip)


def tip_text(label: str, point: Point) -> str:
    return f"{label}: {point.value:.4g} ({point.low:.4g} to {point.high:.4g})"
