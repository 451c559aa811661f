"""The data of the sample browser, within a budget of bytes and of samples.

Each paragraph is stored once, since prompts repeat their worked examples and models share prompts.
A text is then a list of places in its task's `texts`.
"""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.page.selection import Survey, ranked_items, shape, survey
from evalmake.stats.spread import Codes
from evalmake.system.tables import Row, read_batches
from evalmake.system.terminal import printable

_LONGEST = 20_000  # characters of one text
_ITEM = ("id", "group", "target", "choices")
_SAMPLE = ("sample", "prompt", "response", "extracted", "score", "rule", "logprobs")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@dataclass(frozen=True, slots=True)
class Packed:
    """One task's samples as JSON for the page, with counts of what fitted."""

    task: str
    json: str  # safe inside a script element
    samples: int
    left_out: int  # samples
    items: int
    of_items: int


def pack_samples(findings: Findings, most_bytes: int) -> list[Packed]:
    """Pack each task's samples. Tasks get equal room, and what one leaves goes to larger ones."""
    by_task: dict[str, list[Scored]] = {}
    for cell in findings.scored:
        by_task.setdefault(cell.task, []).append(cell)
    waiting = sorted(by_task.values(), key=lambda cells: -sum(c.counts["samples"] for c in cells))
    most_samples, packed = findings.outline.max_samples, {}
    while waiting:
        shares, cells = len(waiting), waiting.pop()
        own = _pack_task(findings, cells, most_bytes // shares, most_samples // shares)
        most_bytes -= len(own.json.encode())
        most_samples -= own.samples
        packed[own.task] = own
    return [packed[task] for task in findings.outline.tasks if task in packed]


def _pack_task(findings: Findings, cells: Sequence[Scored], room: int, most: int) -> Packed:
    surveys = [survey(cell) for cell in cells]
    total = sum(c.counts["samples"] for c in cells)
    # Text that cannot fit is not read at all.
    fitting = 2 * room // min(_LONGEST, 1 + sum(map(_response_bytes, cells)) // total)
    count, each = shape(cells, min(most, max(fitting, len(cells))))
    chosen = ranked_items(surveys)[:count]
    rows = [_read(c, s, s.rows(chosen, each)) for c, s in zip(cells, surveys, strict=True)]
    models = [
        {"label": findings.outline.label(c.model), "samples": len(s.items), "totals": s.totals}
        for c, s in zip(cells, surveys, strict=True)
    ]
    texts, items, samples = _Texts(), {}, 0
    room -= len(_inline(models).encode())
    for number in chosen.tolist():
        before, own = len(texts.encoded), [cell[number] for cell in rows]
        item = _inline(_item(own, [float(each.scores[number]) for each in surveys], texts))
        room -= sum(len(text.encode()) + 1 for text in (item, *texts.encoded[before:]))
        if room < 0:
            del texts.encoded[before:]
            break
        items[number] = item
        samples += sum(map(len, own))
    in_order = ",".join(items[number] for number in sorted(items))
    data = f'"models":{_inline(models)},"texts":[{",".join(texts.encoded)}],"items":[{in_order}]'
    counts = samples, total - samples, len(items), len(surveys[0].scores)
    return Packed(cells[0].task, f"{{{data}}}", *counts)


class _Texts:
    def __init__(self) -> None:
        self.encoded: list[str] = []
        self._places: dict[str, int] = {}

    def add(self, text: str | None) -> list[int] | None:
        return None if text is None else [self._place(part) for part in text.split("\n\n")]

    def _place(self, part: str) -> int:
        if part not in self._places:
            self._places[part] = len(self.encoded)
            self.encoded.append(_inline(printable(part)))
        return self._places[part]


def _item(cells: Sequence[Sequence[Row]], scores: Sequence[float], texts: _Texts) -> list[Any]:
    """Return an item and its samples as lists, to save room. `browser.js` names their parts."""
    first = cells[0][0]
    samples = [
        [
            [
                *(row["sample"], row["outcomes"], _number(row["score"])),
                *(texts.add(row[name]) for name in ("prompt", "response", "extracted", "rule")),
                [_number(value) for value in row.get("logprobs") or ()] if first["choices"] else [],
            ]
            for row in rows
        ]
        for rows in cells
    ]
    labels = [texts.add(first[name]) for name in ("id", "group", "target")]
    choices = [texts.add(_clipped(choice)) for choice in first["choices"] or ()]
    return [*labels, choices, [_number(score) for score in scores], samples]


def _read(cell: Scored, surveyed: Survey, rows: Codes) -> dict[int, list[Row]]:
    """Return these rows of the samples, by item."""
    found: dict[int, list[Row]] = {}
    places = zip(surveyed.items[rows].tolist(), surveyed.outcomes[rows].tolist(), strict=True)
    known: dict[str, str] = {}  # so that an item's samples share one copy of its prompt
    for (item, outcomes), row in zip(places, _take(cell, rows), strict=True):
        for name, value in row.items():
            if isinstance(value, str):
                row[name] = known.setdefault(short := _clipped(value), short)
        found.setdefault(item, []).append(row | {"outcomes": outcomes})
    return found


def _take(cell: Scored, rows: Codes) -> Iterator[Row]:
    columns = [*_ITEM, *_SAMPLE]
    if cell.collected.kind != "likelihood":
        columns.remove("logprobs")
    start = 0
    for batch in read_batches(cell.samples, columns) if len(rows) else ():
        first, last = np.searchsorted(rows, [start, start + len(batch)])
        yield from batch.take(rows[first:last] - start).to_pylist()
        start += len(batch)


def _response_bytes(cell: Scored) -> int:
    about = pq.read_metadata(cell.samples)
    column = about.schema.names.index("response")
    groups = (about.row_group(group) for group in range(about.num_row_groups))
    return sum(group.column(column).total_uncompressed_size for group in groups)


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    half, cut = _LONGEST // 2, len(text) - _LONGEST
    return f"{text[:half]}\n\n[… this page leaves out {cut:,} characters here …]\n\n{text[-half:]}"


def _number(value: float | None) -> float | None:
    return round(value, 9) if value is not None and math.isfinite(value) else None


def _inline(value: Any) -> str:
    """Return JSON with no `<`, so that nothing in it can end its script element."""
    return _ENCODER.encode(value).replace("<", "\\u003c")
