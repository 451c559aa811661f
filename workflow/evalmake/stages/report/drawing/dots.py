"""Draw a row for each series: its name, a dot and a range."""

from xml.etree.ElementTree import Element

from evalmake.stages.report.chart import Chart
from evalmake.stages.report.drawing.axes import linear, thinned, tick_label, ticks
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

_NAME_WIDTH, _RIGHT = 190, WIDTH - 18


def draw_dots(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    points = [series.points[0] for series in chart.series]
    names = fitted_names([series.label for series in chart.series], _NAME_WIDTH)
    marks = ticks(min(p.low for p in points), max(p.high for p in points))
    row_height = 9 + LINE * max(map(len, names))
    left = 16 + max(text_width(line) for name in names for line in name)
    bottom = 6 + row_height * len(points)
    x = linear(marks, left, _RIGHT)
    labels = thinned([tick_label(mark) for mark in marks], x(marks[1]) - left)
    for mark, label in zip(marks, labels, strict=True):
        add(svg, "line", "grid", x1=x(mark), x2=x(mark), y1=2, y2=bottom)
        add(svg, "text", "middle", label, x=x(mark), y=bottom + 14)
    add(svg, "text", "middle", chart.value_label, x=(left + _RIGHT) / 2, y=bottom + 31)
    for row, (series, name, point) in enumerate(zip(chart.series, names, points, strict=True)):
        y, group = 4 + row_height * (row + 0.5), add_group(svg, 0)
        add_lines(group, "end name", name, left - 10, y + 4 - LINE * (len(name) - 1) / 2)
        add(group, "line", "grid guide", x1=left, x2=_RIGHT, y1=y, y2=y)
        add(group, "line", "range", x1=x(point.low), x2=x(point.high), y1=y, y2=y)
        if point.inner:
            add(group, "line", "inner", x1=x(point.inner[0]), x2=x(point.inner[1]), y1=y, y2=y)
        add_marker(group, 0, x(point.value), y, tip_text(series.label, point))
    return bottom + 38
