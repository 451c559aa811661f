"""Draw many curves as small multiples: a panel for each, with the others in grey behind it."""

import hashlib
from xml.etree.ElementTree import Element

from evalmake.stages.report.chart import Chart
from evalmake.stages.report.drawing.curves import Plot, draw_axes, draw_curve
from evalmake.stages.report.drawing.labels import fitted_names, wrapped
from evalmake.stages.report.drawing.shapes import LINE, WIDTH, add, add_lines

PANEL_WIDTH, GRID_WIDTH = 194, 2 * WIDTH
_COLUMNS, _PLOT_HEIGHT, _NAME_WIDTH = 4, 100, PANEL_WIDTH - 8


def panels(chart: Chart) -> tuple[list[Element], int]:
    """Return a group for each curve, and their height. They belong in one document."""
    names = fitted_names([series.label for series in chart.series], _NAME_WIDTH)
    top = 14 + LINE * max(map(len, names))
    bottom, groups, others = top + _PLOT_HEIGHT, [], ""
    for series, name in zip(chart.series, names, strict=True):
        group = Element("g")
        add_lines(group, "name", name, 4, top - LINE * len(name) + 1)
        plot = draw_axes(group, chart, 34, PANEL_WIDTH - 10, top, bottom)
        others = others or _define_curves(group, chart, plot)
        add(group, "use", "others", href=f"#{others}")
        draw_curve(group, plot, series, 0, has_band=True)
        groups.append(group)
    return groups, bottom + 24


def _define_curves(group: Element, chart: Chart, plot: Plot) -> str:
    """Define one path of all the curves, for every panel to use, and return its id."""
    path = "".join(f"M{plot.path((p.x, p.value) for p in own.points)}" for own in chart.series)
    name = f"curves-{hashlib.sha256((chart.name + path).encode()).hexdigest()[:12]}"
    add(add(group, "defs", ""), "path", "", id=name, d=path)
    return name


def panels_key(chart: Chart) -> str:
    """Return the words that stand for a legend."""
    key = "Grey lines are the other panels' curves."
    return f"{key} The dashed level is {chart.reference.label}." if chart.reference else key


def draw_panels(svg: Element, chart: Chart) -> int:
    """Add the panels in rows, `GRID_WIDTH` wide, and return their height."""
    groups, height = panels(chart)
    left = GRID_WIDTH - _COLUMNS * PANEL_WIDTH
    for at, group in enumerate(groups):
        row, column = divmod(at, _COLUMNS)
        group.set("transform", f"translate({left + column * PANEL_WIDTH} {row * height})")
    svg.extend(groups)
    bottom = -(-len(groups) // _COLUMNS) * height
    turned = f"translate(13 {bottom // 2}) rotate(-90)"
    add(svg, "text", "middle", chart.value_label, transform=turned)
    key = wrapped(panels_key(chart), GRID_WIDTH - 2 * left)
    add(svg, "text", "middle", chart.x_label, x=GRID_WIDTH / 2, y=bottom + 10)
    add_lines(svg, "middle", key, GRID_WIDTH / 2, bottom + 30)
    return bottom + 25 + LINE * len(key)
