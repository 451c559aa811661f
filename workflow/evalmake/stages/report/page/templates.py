"""The page's Jinja templates, with the filters and functions that they may use."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from evalmake.stages.report.chart import COLOURS, Chart
from evalmake.stages.report.page.text import breakable, prose, visible
from evalmake.stages.report.svg import inline_svg
from evalmake.stages.report.tables import Table

_WIDEST_NAME = 48  # characters. A longer one wraps.


def page_templates() -> jinja2.Environment:
    """Return the templates of this folder. They escape every value."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"prose": prose, "breakable": breakable, "visible": visible}
    templates.globals.update(
        svg=inline_svg, name_widths=_name_widths, charts_in_view=_charts_in_view
    )
    return templates


def _name_widths(table: Table) -> list[int]:
    """Return the width in characters of each of a table's leading columns."""
    return [
        min(_WIDEST_NAME, 1 + max(len(str(row[at])) for row in (table.header, *table.rows)))
        for at in range(table.leading)
    ]


def _charts_in_view(charts: Sequence[Chart]) -> int:
    """Return how many of a section's charts are not folded: all, unless they are large."""
    if all(len(chart.series) <= len(COLOURS) for chart in charts):
        return len(charts)
    return 1 if charts[0].has_panels else 3
