"""Draw curves on a pair of axes, with a legend."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from evalmake.stages.report.chart import MOST_BANDS, Chart, Series
from evalmake.stages.report.drawing.axes import Scale, linear, thinned, tick_label, ticks
from evalmake.stages.report.drawing.labels import fitted_names, text_width
from evalmake.stages.report.drawing.shapes import (
    LINE,
    WIDTH,
    add,
    add_group,
    add_lines,
    add_marker,
    tip_text,
)

_LEFT, _RIGHT, _BOTTOM = 50, WIDTH - 18, 190


@dataclass(frozen=True, slots=True)
class Plot:
    """Where a chart's values are drawn."""

    x: Scale
    y: Scale

    def path(self, values: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in values)


def draw_curves(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    plot = draw_axes(svg, chart, _LEFT, _RIGHT, 8, _BOTTOM)
    add(svg, "text", "middle", chart.x_label, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 32)
    turned = f"translate(11 {_BOTTOM // 2}) rotate(-90)"
    add(svg, "text", "middle", chart.value_label, transform=turned)
    for number, series in enumerate(chart.series):
        draw_curve(svg, plot, series, number, has_band=len(chart.series) <= MOST_BANDS)
    return draw_legend(svg, chart, _BOTTOM + 52)


def draw_axes(svg: Element, chart: Chart, left: int, right: int, top: int, bottom: int) -> Plot:
    """Add axes that hold all of the chart's series, and the level of its reference."""
    points = [point for series in chart.series for point in series.points]
    levels = [*points, *(chart.reference.points if chart.reference else ())]
    marks = ticks(min(p.low for p in levels), max(p.high for p in levels))
    y = linear(marks, bottom, top)
    for mark in marks:
        add(svg, "line", "grid", x1=left, x2=right, y1=y(mark), y2=y(mark))
        add(svg, "text", "end", tick_label(mark), x=left - 6, y=y(mark) + 4)
    places = [math.log2(p.x) if chart.log_x else p.x for p in points]
    steps = ticks(min(places), max(places), whole=True)
    along = linear(steps, left + 8, right - 8)
    labels = [tick_label(2**step if chart.log_x else step) for step in steps]
    add(svg, "line", "axis", x1=left, x2=right, y1=bottom, y2=bottom)
    for step, label in zip(steps, thinned(labels, along(steps[1]) - along(steps[0])), strict=True):
        add(svg, "line", "axis", x1=along(step), x2=along(step), y1=bottom, y2=bottom + 4)
        add(svg, "text", "middle", label, x=along(step), y=bottom + 16)
    for level in chart.reference.points if chart.reference else ():
        height = y(level.low) - y(level.high)
        add(svg, "rect", "level-band", x=left, width=right - left, y=y(level.high), height=height)
        add(svg, "line", "level", x1=left, x2=right, y1=y(level.value), y2=y(level.value))
    return Plot((lambda value: along(math.log2(value))) if chart.log_x else along, y)


def draw_curve(svg: Element, plot: Plot, series: Series, number: int, has_band: bool) -> None:
    """Add a curve in the colour of its `number`, with its intervals as a band or as bars."""
    group, points, x, y = add_group(svg, number), series.points, plot.x, plot.y
    if has_band and len(points) > 1:
        edge = [*((p.x, p.high) for p in points), *((p.x, p.low) for p in reversed(points))]
        add(group, "polygon", "band", points=plot.path(edge))
    else:
        for p in points:
            add(group, "line", "bar", x1=x(p.x), x2=x(p.x), y1=y(p.low), y2=y(p.high))
    add(group, "polyline", "curve", points=plot.path((p.x, p.value) for p in points))
    for p in points:
        add_marker(group, number, x(p.x), y(p.value), tip_text(f"{series.label} at {p.x:,.0f}", p))


def draw_legend(svg: Element, chart: Chart, y: int) -> int:
    """Add the legend with its first line at `y`, and return where it ends."""
    entries = [*chart.series, *filter(None, [chart.reference])]
    x, lines = 8.0, 1
    for number, name in enumerate(fitted_names([series.label for series in entries], 360)):
        width = 38 + max(map(text_width, name))
        if x + width > WIDTH and x > 8:
            x, y, lines = 8, y + 5 + LINE * lines, 1
        group, is_level = add_group(svg, number), number == len(chart.series)
        add(group, "line", "level" if is_level else "curve", x1=x, x2=x + 20, y1=y, y2=y)
        if not is_level:
            add_marker(group, number, x + 10, y)
        add_lines(group, "name", name, x + 25, y + 4)
        x, lines = x + width, max(lines, len(name))
    return y + LINE * lines - 1
