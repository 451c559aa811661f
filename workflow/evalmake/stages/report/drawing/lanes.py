"""Draw named rows in which each series has a lane, for its dot and its range."""

from xml.etree.ElementTree import Element

from evalmake.stages.report.chart import Chart
from evalmake.stages.report.drawing.curves import draw_legend
from evalmake.stages.report.drawing.dots import RIGHT, draw_scale, row_names
from evalmake.stages.report.drawing.shapes import (
    LINE,
    add,
    add_group,
    add_lines,
    add_marker,
    tip_text,
)

_LANE = 8


def draw_lanes(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    names, left = row_names(chart.rows)
    row_height = 10 + max(LINE * max(map(len, names)), _LANE * len(chart.series))
    bottom = 2 + row_height * len(names)
    levels = chart.reference.points if chart.reference else ()
    points = [point for series in chart.series for point in series.points]
    x = draw_scale(svg, [*points, *levels], chart.value_label, left, bottom)
    for level in levels:
        add(svg, "line", "level", x1=x(level.value), x2=x(level.value), y1=2, y2=bottom)
    for row, name in enumerate(names):
        top = 2 + row_height * row
        first_line = top + row_height / 2 + 4 - LINE * (len(name) - 1) / 2
        add_lines(svg, "end name", name, left - 10, first_line)
        if row:
            add(svg, "line", "grid", x1=left, x2=RIGHT, y1=top, y2=top)
    for number, series in enumerate(chart.series):
        group, offset = add_group(svg, number), _LANE * (number - (len(chart.series) - 1) / 2)
        for point in series.points:
            y = 2 + row_height * (point.x + 0.5) + offset
            add(group, "line", "range", x1=x(point.low), x2=x(point.high), y1=y, y2=y)
            tip = tip_text(f"{series.label}, {chart.rows[int(point.x)]}", point)
            add_marker(group, number, x(point.value), y, tip)
    return draw_legend(svg, chart, bottom + 50)
