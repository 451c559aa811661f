"""The charts of an ablation: each variant's score, and its difference from the reference."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from evalmake.stages.report.chart import COLOURS, Chart, Point, Series
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.numbers import with_unit
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.points import difference_points, score_points
from evalmake.system.tables import batched

Found = Mapping[tuple[str, str], list[Point]]  # one point or none, by row and variant
_MOST_LANES = 96  # in a chart, counting a row's spacing as two. More would not fit on a page.


def variant_charts(findings: Findings) -> Iterator[Chart]:
    outline, compared = findings.outline, findings.ablations.comparisons
    for task, variants in outline.ablations.items():
        reference = next(iter(variants))
        cells = [(row, variant) for row in outline.rows for variant in variants]
        for metric in (metric for own, metric in findings.headlines if own == reference):
            name, title, unit = f"{task}-{metric.name}", outline.label(task), with_unit(metric)
            # A variant's scorer may give the metric's name to something on another scale.
            scores = {
                cell: score_points(score)
                for cell in cells
                if (score := findings.scores.get((*cell, metric.name)))
                and score.metric.kind == metric.kind
            }
            yield from _filled(Chart("variants", name, title, unit, []), outline, scores)
            zero = Series(f"reference: {outline.variant_label(reference)}", [Point(0, 0, 0)])
            title += ", against the reference"
            unit = f"difference in {unit.replace('(%)', '(points)')}"
            chart = Chart("differences", name, title, unit, [], reference=zero)
            gaps = {cell: difference_points(compared.get((*cell, metric.name))) for cell in cells}
            yield from _filled(chart, outline, gaps)


def _filled(chart: Chart, outline: Outline, found: Found) -> Iterator[Chart]:
    """Yield the chart with the points, in as many parts as its colours and a page need.

    Models get the colours and variants the rows, unless only the variants are few enough for that.
    """
    points = {cell: own[0] for cell, own in found.items() if own}
    colours = {row: outline.row_label(row) for row, _ in points}
    rows = {variant: outline.variant_label(variant) for _, variant in points}
    if len(rows) <= len(COLOURS) < len(colours):
        colours, rows = rows, colours
        points = {(variant, row): point for (row, variant), point in points.items()}
    parts = [
        (own_colours, own_rows)
        for own_colours in batched(colours, len(COLOURS))
        for own_rows in batched(rows, _MOST_LANES // (len(own_colours) + 2))
    ]
    for number, (own_colours, own_rows) in enumerate(parts, 1):
        series = [
            Series(
                colours[colour],
                [
                    replace(points[colour, row], x=at)
                    for at, row in enumerate(own_rows)
                    if (colour, row) in points
                ],
            )
            for colour in own_colours
        ]
        part = replace(chart, series=series, rows=[rows[row] for row in own_rows])
        if len(parts) > 1:
            title = f"{chart.title} ({number} of {len(parts)})"
            part = replace(part, name=f"{chart.name}-{number}", title=title)
        if any(each.points for each in series):
            yield part
