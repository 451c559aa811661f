"""Draw a row for each series: its name, a dot and a range."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from evalmake.stages.report.chart import Chart, Point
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

_NAME_WIDTH, RIGHT = 190, WIDTH - 18


def draw_dots(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    points = [series.points[0] for series in chart.series]
    names, left = row_names([series.label for series in chart.series])
    row_height = 9 + LINE * max(map(len, names))
    bottom = 6 + row_height * len(points)
    x = draw_scale(svg, points, chart.value_label, left, bottom)
    for row, (series, name, point) in enumerate(zip(chart.series, names, points, strict=True)):
        y, group = 4 + row_height * (row + 0.5), add_group(svg, 0)
        add_lines(group, "end name", name, left - 10, y + 4 - LINE * (len(name) - 1) / 2)
        add(group, "line", "grid guide", x1=left, x2=RIGHT, y1=y, y2=y)
        add(group, "line", "range", x1=x(point.low), x2=x(point.high), y1=y, y2=y)
        if point.inner:
            add(group, "line", "inner", x1=x(point.inner[0]), x2=x(point.inner[1]), y1=y, y2=y)
        add_marker(group, 0, x(point.value), y, tip_text(series.label, point))
    return bottom + 38


def row_names(labels: Sequence[str]) -> tuple[list[list[str]], float]:
    """Return the lines of each row's name, and where the plot begins beside them."""
    names = fitted_names(labels, _NAME_WIDTH)
    return names, 16 + max(text_width(line) for name in names for line in name)


def draw_scale(
    svg: Element, points: Sequence[Point], label: str, left: float, bottom: int
) -> Scale:
    """Add a horizontal axis that holds the points, with its grid."""
    marks = ticks(min(p.low for p in points), max(p.high for p in points))
    x = linear(marks, left, RIGHT)
    texts = thinned([tick_label(mark) for mark in marks], x(marks[1]) - left)
    for mark, text in zip(marks, texts, strict=True):
        add(svg, "line", "grid", x1=x(mark), x2=x(mark), y1=2, y2=bottom)
        add(svg, "text", "middle", text, x=x(mark), y=bottom + 14)
    # A long label is moved left, under the names, so that its end is not cut off.
    middle = min((left + RIGHT) / 2, WIDTH - text_width(label) / 2)
    add(svg, "text", "middle", label, x=middle, y=bottom + 31)
    return x
