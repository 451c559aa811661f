"""Draw a chart as SVG: inline for the page, or as a document for `results/figures/`."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

from evalmake.stages.report.chart import Chart
from evalmake.stages.report.drawing.curves import draw_curves
from evalmake.stages.report.drawing.dots import draw_dots
from evalmake.stages.report.drawing.labels import fitted_names, plain
from evalmake.stages.report.drawing.lanes import draw_lanes
from evalmake.stages.report.drawing.panels import (
    GRID_WIDTH,
    PANEL_WIDTH,
    draw_panels,
    panels,
    panels_key,
)
from evalmake.stages.report.drawing.shapes import WIDTH, add

_COLUMN_PT = 234  # 3.25 inches, a column of a two-column paper. The text is then 7 points high.
_TITLE_LINE, _TITLE_SHARE = 18, 0.75  # A title's letters are larger, so fewer fit.
_FONTS = "Liberation Sans, Arial, Helvetica, sans-serif"


def chart_style() -> str:
    return Path(__file__).with_name("chart.css").read_text(encoding="utf-8")


def inline_svg(chart: Chart) -> Markup:
    """Return the chart without a title or a style, both of which the page gives it.

    Each panel is a picture of its own, so that the page can put as many in a row as fit.
    """
    if not chart.has_panels:
        group = Element("g")
        return _picture(group, f"{chart.title}: {chart.value_label}", WIDTH, _draw(group, chart))
    groups, height = panels(chart)
    pictures = Markup().join(
        _picture(group, f"{series.label}: {chart.value_label}", PANEL_WIDTH, height)
        for series, group in zip(chart.series, groups, strict=True)
    )
    key = f"{chart.value_label} against {chart.x_label}. {panels_key(chart)}"
    return Markup('<p class="caption">{}</p><div class="panels">{}</div>').format(key, pictures)


def _picture(group: Element, label: str, width: int, height: int) -> Markup:
    about = {"role": "img", "aria-label": plain(label), "font-family": _FONTS}
    svg = Element("svg", about, viewBox=f"0 0 {width} {height}")
    svg.extend(group)
    return Markup(tostring(svg, encoding="unicode"))


def svg_document(chart: Chart, unit: str = "pt") -> str:
    """Return the chart with its title, on white. Its size is in points, and marked with `unit`.

    It is one column wide, or two if it has panels.
    """
    width = GRID_WIDTH if chart.has_panels else WIDTH
    (title,) = fitted_names([chart.title], width * _TITLE_SHARE)
    top = -6 - _TITLE_LINE * len(title)
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": _FONTS})
    SubElement(svg, "style").text = chart_style()
    paper = add(svg, "rect", "", y=top, width=width, fill="white")
    for at, line in enumerate(title, 1):
        add(svg, "text", "middle title", line, x=width / 2, y=top - 1 + _TITLE_LINE * at)
    height = _draw(svg, chart) - top
    paper.set("height", str(height))
    svg.set("viewBox", f"0 {top} {width} {height}")
    svg.set("width", f"{width * _COLUMN_PT // WIDTH}{unit}")
    svg.set("height", f"{height * _COLUMN_PT / WIDTH:.2f}{unit}")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(svg, encoding="unicode")}\n'


def _draw(svg: Element, chart: Chart) -> int:
    """Add the chart's shapes, and return their height."""
    if chart.has_panels:
        return draw_panels(svg, chart)
    if chart.rows:
        return draw_lanes(svg, chart)
    return draw_curves(svg, chart) if chart.x_label else draw_dots(svg, chart)
