"""The page's own tables: the opening one, and each task's subjects."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalmake.stages.report import numbers
from evalmake.stages.report.findings import Findings, Key
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.page.links import samples_link
from evalmake.stages.report.paper.footnotes import column_notes, protocol_differences
from evalmake.stages.report.summary import metric_count
from evalmake.stages.report.tables import Cell, Table, score_cell

_MOST_SUBJECTS = 120
_FAULTS = {
    "truncated": "cut off",
    "unparsed": "unparsed",
    "grader_failed": "not graded",
    "refused": "refused",
}


@dataclass(frozen=True, slots=True)
class Tile:
    """One score in the opening table."""

    entry: Entry
    bar: tuple[float, float, float] | None  # its low, value and high, in percent of the tile
    verdict: str  # against the baseline
    faults: list[tuple[str, str]]  # each one's words, and the address of its samples
    value: float | None  # to sort by
    link: str  # to its samples, if it has any


@dataclass(frozen=True, slots=True)
class Column:
    """One column of the opening table."""

    task: str
    unit: str
    items: int  # 0 if no cell was scored
    is_least_best: bool
    unlike: list[str]  # the headings of the parts of the protocol in which its cells differ
    notes: list[str]  # such as what an average is of
    tiles: dict[str, Tile]  # by row


def column(findings: Findings, task: str, metric: str, unit: str) -> Column:
    cells = [cell for cell in findings.scored if cell.task == task]
    metrics = [each for own, each in findings.columns if (own, each.name) == (task, metric)]
    tasks = findings.outline.averages.get(task, [task])
    items = {cell.task: cell.counts["items"] for cell in findings.scored if cell.task in tasks}
    unlike = (title for own in tasks for title in protocol_differences(findings, own))
    return Column(
        task=task,
        unit=unit,
        items=sum(items.values()),
        is_least_best=any(each.higher_is_better is False for each in metrics),
        unlike=list(dict.fromkeys(unlike)),
        notes=list(column_notes(findings, task)),
        tiles=_tiles(findings, task, metric, has_samples=bool(cells)),
    )


def _tiles(findings: Findings, task: str, metric: str, has_samples: bool) -> dict[str, Tile]:
    """Return a column's tiles, whose bars share a scale."""
    keys = [(row, task, metric) for row in findings.outline.rows]
    spans = {key: span for key in keys if (span := _span(findings, key))}
    ends = [end for span in spans.values() for end in span] or [0.0]
    start, width = min(ends), max(ends) - min(ends) or 1
    tiles = {}
    for key in keys:
        low, value, high = (round(100 * (x - start) / width, 1) for x in spans.get(key, (0, 0, 0)))
        score = findings.scores.get(key)
        is_linked = score and has_samples
        tiles[key[0]] = Tile(
            entry=score_cell(findings, *key),
            bar=(low, value, high) if key in spans else None,
            verdict=findings.comparisons[key].verdict if key in findings.comparisons else "",
            faults=_faults(findings, key) if is_linked else [],
            value=score.estimate.value if score and math.isfinite(score.estimate.value) else None,
            link=samples_link(findings, key[0], task, metric=metric) if is_linked else "",
        )
    return tiles


def subject_tables(findings: Findings) -> Iterator[tuple[str, Table]]:
    """Yield a title and a table of scores by subject, for each task that has subjects."""
    outline = findings.outline
    for task, metric in findings.columns:
        name = metric.name.removesuffix("_macro")
        rows = {r: own for r in outline.rows if (own := findings.subjects.get((r, task, name)))}
        if not rows:
            continue
        subjects = list(next(iter(rows.values())).items())
        lines: list[Sequence[Cell]] = [
            [
                subject,
                Entry(f"{score.n:,}"),
                *(numbers.score_entry(own[subject], outline.digits) for own in rows.values()),
            ]
            for subject, score in subjects[:_MOST_SUBJECTS]
        ]
        caption = "`groups.csv` has every metric of every subject."
        if len(lines) < len(subjects):
            caption = f"These are {len(lines):,} of {len(subjects):,} subjects. {caption}"
        header = ["Subject", "Items", *map(outline.row_label, rows)]
        unit = numbers.with_unit(subjects[0][1].metric)
        yield f"{outline.column_label(task)}: {unit}", Table(header, lines, 1, caption)


def _span(findings: Findings, key: Key) -> tuple[float, float, float] | None:
    found = findings.scores[key].estimate if key in findings.scores else None
    if not found or found.low is None or found.high is None or not math.isfinite(found.high):
        return None
    return found.low, found.value, found.high


def _faults(findings: Findings, key: Key) -> list[tuple[str, str]]:
    (row, task, _), metric = key, findings.scores[key].metric
    counts = findings.counts[row, task]
    return [
        (
            f"{_percent(count / counts['samples'])} {words}",
            samples_link(findings, row, task, metric=metric.name, outcome=name),
        )
        for name, words in _FAULTS.items()
        if (count := metric_count(counts, metric, name))
    ]


def _percent(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
