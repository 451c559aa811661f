"""Draw a chart as SVG: inline for the page, or as a document for `results/figures/`."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

from evalmake.stages.report.axes import shortened, tick_label, ticks
from evalmake.stages.report.chart import COLOURS, MOST_BANDS, Chart, Point
from evalmake.system.terminal import printable

Scale = Callable[[float], float]
_WIDTH, _RIGHT, _PLOT_HEIGHT, _ROW, _TITLE = 400, 382, 190, 22, 24
_COLUMN_PT = 234  # 3.25 inches, a column of a two-column paper. The text is then 7 points high.
_FONTS = "Liberation Sans, Arial, Helvetica, sans-serif"
_MARKERS = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0-4.5 4 7.5h-8z",
    "m0 4.5 4-7.5h-8z",
)


def chart_style() -> str:
    return Path(__file__).with_name("chart.css").read_text(encoding="utf-8")


def inline_svg(chart: Chart) -> Markup:
    """Return the chart without a title or a style, both of which the page gives it."""
    svg = Element("svg", {"role": "img", "aria-label": f"{chart.title}: {chart.value_label}"})
    svg.set("viewBox", f"0 0 {_WIDTH} {_draw(svg, chart)}")
    return Markup(tostring(svg, encoding="unicode"))


def svg_document(chart: Chart, unit: str = "pt") -> str:
    """Return the chart with its title, on white. Its size is in points, and marked with `unit`."""
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": _FONTS})
    SubElement(svg, "style").text = chart_style()
    paper = _add(svg, "rect", "", y=-_TITLE, width=_WIDTH, fill="white")
    _add(svg, "text", "middle title", _fitted(chart.title, 300), x=_WIDTH / 2, y=-7)
    height = _TITLE + _draw(svg, chart)
    paper.set("height", str(height))
    svg.set("viewBox", f"0 {-_TITLE} {_WIDTH} {height}")
    svg.set("width", f"{_COLUMN_PT}{unit}")
    svg.set("height", f"{height * _COLUMN_PT / _WIDTH:.2f}{unit}")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(svg, encoding="unicode")}\n'


def _draw(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    return _curves(svg, chart) if chart.x_label else _dots(svg, chart)


def _add(parent: Element, tag: str, style: str, text: str = "", **values: float | str) -> Element:
    written = {k: v if isinstance(v, str) else f"{v:.1f}" for k, v in values.items()}
    element = SubElement(parent, tag, {"class": style} if style else {}, **written)
    element.text = printable(text)
    return element


def _scale(marks: Sequence[float], start: float, end: float) -> Scale:
    return lambda value: start + (value - marks[0]) / (marks[-1] - marks[0]) * (end - start)


def _marker(parent: Element, number: int, x: float, y: float, tip: str = "") -> None:
    shape = _MARKERS[number % len(_MARKERS)]
    _add(_add(parent, "path", "marker", d=f"M{x:.1f} {y:.1f}{shape}"), "title", "", tip)


def _tip(label: str, point: Point) -> str:
    return f"{label}: {point.value:.4g} ({point.low:.4g} to {point.high:.4g})"


def _dots(svg: Element, chart: Chart) -> int:
    points = [series.points[0] for series in chart.series]
    labels = [_fitted(series.label, 190) for series in chart.series]
    marks = ticks(min(p.low for p in points), max(p.high for p in points))
    left, bottom = 16 + max(map(_width, labels)), 6 + _ROW * len(points)
    x = _scale(marks, left, _RIGHT)
    for mark in marks:
        _add(svg, "line", "grid", x1=x(mark), x2=x(mark), y1=2, y2=bottom)
        _add(svg, "text", "middle", tick_label(mark), x=x(mark), y=bottom + 14)
    _add(svg, "text", "middle", chart.value_label, x=(left + _RIGHT) / 2, y=bottom + 31)
    for row, (series, label, point) in enumerate(zip(chart.series, labels, points, strict=True)):
        y, group = 4 + _ROW * (row + 0.5), _group(svg, 0)
        _add(group, "text", "end name", label, x=left - 10, y=y + 4)
        _add(group, "line", "range", x1=x(point.low), x2=x(point.high), y1=y, y2=y)
        if point.inner:
            _add(group, "line", "inner", x1=x(point.inner[0]), x2=x(point.inner[1]), y1=y, y2=y)
        _marker(group, 0, x(point.value), y, _tip(series.label, point))
    return bottom + 38


def _curves(svg: Element, chart: Chart) -> int:
    x, y = _frame(svg, chart)
    if chart.reference:
        level = chart.reference.points[0]
        top, height = y(level.high), y(level.low) - y(level.high)
        _add(svg, "rect", "level-band", x=50, width=_RIGHT - 50, y=top, height=height)
        _add(svg, "line", "level", x1=50, x2=_RIGHT, y1=y(level.value), y2=y(level.value))
    for number, series in enumerate(chart.series):
        group, points = _group(svg, number), series.points
        if len(chart.series) <= MOST_BANDS and len(points) > 1:
            edge = [*((p.x, p.high) for p in points), *((p.x, p.low) for p in reversed(points))]
            _add(
                group, "polygon", "band", points=" ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in edge)
            )
        else:
            for p in points:
                _add(group, "line", "bar", x1=x(p.x), x2=x(p.x), y1=y(p.low), y2=y(p.high))
        line = " ".join(f"{x(p.x):.1f},{y(p.value):.1f}" for p in points)
        _add(group, "polyline", "curve", points=line)
        for p in points:
            _marker(group, number, x(p.x), y(p.value), _tip(f"{series.label} at {p.x:,.0f}", p))
    return _legend(svg, chart, _PLOT_HEIGHT + 52)


def _frame(svg: Element, chart: Chart) -> tuple[Scale, Scale]:
    points = [point for series in chart.series for point in series.points]
    levels = [*points, *(chart.reference.points if chart.reference else ())]
    marks = ticks(min(p.low for p in levels), max(p.high for p in levels))
    y = _scale(marks, _PLOT_HEIGHT, 8)
    for mark in marks:
        _add(svg, "line", "grid", x1=50, x2=_RIGHT, y1=y(mark), y2=y(mark))
        _add(svg, "text", "end", tick_label(mark), x=44, y=y(mark) + 4)
    places = [math.log2(p.x) if chart.log_x else p.x for p in points]
    steps = ticks(min(places), max(places), whole=True)
    along = _scale(steps, 58, _RIGHT - 8)
    _add(svg, "line", "axis", x1=50, x2=_RIGHT, y1=_PLOT_HEIGHT, y2=_PLOT_HEIGHT)
    for step in steps:
        at = along(step)
        _add(svg, "line", "axis", x1=at, x2=at, y1=_PLOT_HEIGHT, y2=_PLOT_HEIGHT + 4)
        label = tick_label(2**step if chart.log_x else step)
        _add(svg, "text", "middle", label, x=at, y=_PLOT_HEIGHT + 16)
    _add(svg, "text", "middle", chart.x_label, x=(50 + _RIGHT) / 2, y=_PLOT_HEIGHT + 32)
    turned = f"translate(11 {_PLOT_HEIGHT // 2}) rotate(-90)"
    _add(svg, "text", "middle", chart.value_label, transform=turned)
    return (lambda value: along(math.log2(value))) if chart.log_x else along, y


def _legend(svg: Element, chart: Chart, y: int) -> int:
    x = 8.0
    for number, series in enumerate([*chart.series, *filter(None, [chart.reference])]):
        label = _fitted(series.label, 350)
        width = 38 + _width(label)
        if x + width > _WIDTH and x > 8:
            x, y = 8, y + 18
        group, is_level = _group(svg, number), series is chart.reference
        _add(group, "line", "level" if is_level else "curve", x1=x, x2=x + 20, y1=y, y2=y)
        if not is_level:
            _marker(group, number, x + 10, y)
        _add(group, "text", "name", label, x=x + 25, y=y + 4)
        x += width
    return y + 12


def _group(svg: Element, number: int) -> Element:
    """Add a group for the shapes of one series. Once the colours run out, curves are dashed."""
    turn, colour = divmod(number, len(COLOURS))
    return _add(svg, "g", f"colour{colour}{' dashed' if turn % 2 else ''}", color=COLOURS[colour])


def _width(text: str) -> float:
    """Return a generous estimate of a label's width, since the reader's font is not known."""
    return sum(
        12 if c in "@%mMW…" or east_asian_width(c) in "WF" else 9 if c.isupper() else 6.6
        for c in printable(text)
    )


def _fitted(text: str, width: float) -> str:
    """Return the text, shortened if it is wider than `width`."""
    forms = (shortened(text, most) for most in range(60, 3, -2))
    return next((form for form in forms if _width(form) <= width), "…")
