"""The page's own tables: the opening one, and each task's subjects."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalmake.stages.report import numbers
from evalmake.stages.report.findings import Findings, Key
from evalmake.stages.report.numbers import Entry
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
    faults: list[str]


def tiles(findings: Findings, task: str, metric: str) -> dict[str, Tile]:
    """Return one column of the opening table, by row. Its bars share a scale."""
    keys = [(row, task, metric) for row in findings.outline.rows]
    spans = {key: span for key in keys if (span := _span(findings, key))}
    ends = [end for span in spans.values() for end in span] or [0.0]
    start, width = min(ends), max(ends) - min(ends) or 1
    column = {}
    for key in keys:
        low, value, high = (round(100 * (x - start) / width, 1) for x in spans.get(key, (0, 0, 0)))
        verdict = findings.comparisons[key].verdict if key in findings.comparisons else ""
        bar = (low, value, high) if key in spans else None
        column[key[0]] = Tile(score_cell(findings, *key), bar, verdict, _faults(findings, key))
    return column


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
        caption = (
            f"{len(lines):,} of {len(subjects):,} subjects. groups.csv has every metric of all."
        )
        header = ["Subject", "Items", *map(outline.row_label, rows)]
        unit = numbers.with_unit(subjects[0][1].metric)
        yield f"{outline.label(task)}: {unit}", Table(header, lines, 1, caption)


def _span(findings: Findings, key: Key) -> tuple[float, float, float] | None:
    found = findings.scores[key].estimate if key in findings.scores else None
    if not found or found.low is None or found.high is None or not math.isfinite(found.high):
        return None
    return found.low, found.value, found.high


def _faults(findings: Findings, key: Key) -> list[str]:
    if key not in findings.scores:
        return []
    counts, metric = findings.counts[key[:2]], findings.scores[key].metric
    found = {words: metric_count(counts, metric, name) for name, words in _FAULTS.items()}
    shares = {words: count / counts["samples"] for words, count in found.items() if count}
    return [f"{_percent(share)} {words}" for words, share in shares.items()]


def _percent(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
