"""Pack one task's samples for the browser, within a number of bytes and a number of samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow.parquet as pq

from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.page import cards
from evalmake.stages.report.page.selection import chosen_rows, ranked_items, shape
from evalmake.stages.report.page.survey import browsed_metrics, survey_task
from evalmake.stages.report.page.totals import side_values, task_sides, task_totals
from evalmake.system.tables import Row

_FEWEST_ITEMS = 5  # Texts lose their middles only if fewer items would fit, or much room be wasted.
_SHORTEST = 400  # characters that a text keeps in any case
_FRAME_BYTES = 100


@dataclass(frozen=True, slots=True)
class Packed:
    """One task's samples as JSON for the page, with counts of what fitted."""

    task: str
    json: str  # safe inside a script element
    samples: int
    left_out: int  # samples
    items: int
    of_items: int
    lacks_bytes: bool  # whether more bytes would have let it show more

    @property
    def size(self) -> int:
        return len(self.json.encode())


def pack_task(findings: Findings, cells: Sequence[Scored], room: int, most: int) -> Packed:
    """Pack up to `most` samples in `room` bytes. Whole texts come before many items."""
    total = sum(cell.counts["samples"] for cell in cells)
    packer = _Packer(findings, cells, lacks_samples=most < total)
    # Text that cannot fit is not read. How much of it repeats shows only once it is packed.
    likely = 2 * room // (1 + sum(map(_response_bytes, cells)) // total)
    reading = max(likely, _FEWEST_ITEMS * len(cells))
    while True:
        packed = packer.pack(room, min(reading, most))
        if packed.lacks_bytes or reading >= min(most, total):
            return packed
        reading *= 2


class _Packer:
    def __init__(self, findings: Findings, cells: Sequence[Scored], lacks_samples: bool) -> None:
        metrics = browsed_metrics(findings, cells[0].task)
        self._cells, self._surveys = cells, survey_task(cells, metrics)
        sides = task_sides(findings.outline, self._surveys)
        self._values = side_values(sides, self._surveys)
        self._details = cards.detail_columns(self._surveys)
        self._totals = task_totals(findings.outline, self._surveys, metrics, sides, self._values)
        self._totals |= {"details": self._details, "lacksSamples": lacks_samples}
        self._ranked = ranked_items(self._surveys)

    def pack(self, room: int, most: int) -> Packed:
        count, each = shape(self._cells, most)
        chosen = self._ranked[:count]
        rows = [
            cards.read_samples(survey, chosen_rows(survey, chosen, each), self._details)
            for survey in self._surveys
        ]
        by_item = {number: [cell[number] for cell in rows] for number in chosen.tolist()}
        totals = cards.inline_json(self._totals)
        room -= len(totals.encode()) + _FRAME_BYTES
        longest = first_longest = max(room, _SHORTEST)
        while True:
            texts = cards.Texts(longest)
            items, left = self._fill(by_item, texts, room)
            is_enough = len(items) >= _FEWEST_ITEMS and left <= room // _FEWEST_ITEMS
            if len(items) == count or is_enough or longest == _SHORTEST:
                break
            longest = max(min(longest, texts.longest_given) * 3 // 4, _SHORTEST)
        samples = sum(len(own) for number in items for own in by_item[number])
        in_order = ",".join(items[number] for number in sorted(items))
        lacks_bytes = len(items) < count or longest < first_longest
        data = (
            f'{{"totals":{totals},"lacksBytes":{cards.inline_json(lacks_bytes)},'
            f'"texts":[{",".join(texts.encoded)}],"items":[{in_order}]}}'
        )
        counts = samples, sum(self._totals["samples"]) - samples, len(items), len(self._ranked)
        return Packed(self._cells[0].task, data, *counts, lacks_bytes)

    def _fill(
        self, by_item: dict[int, list[list[Row]]], texts: cards.Texts, room: int
    ) -> tuple[dict[int, str], int]:
        """Add the first items that fit to `texts`, and return their JSON and the room left."""
        items: dict[int, str] = {}
        for number, cells in by_item.items():
            before = len(texts.encoded)
            values = [list(map(cards.number, own)) for own in self._values[:, :, number].tolist()]
            samples = [
                [cards.sample_parts(row, survey, self._details, texts) for row in rows]
                for survey, rows in zip(self._surveys, cells, strict=True)
            ]
            item = cards.inline_json([*cards.item_parts(cells[0][0], texts), values, samples])
            size = sum(len(text.encode()) + 1 for text in (item, *texts.encoded[before:]))
            if size > room:
                del texts.encoded[before:]
                break
            items[number], room = item, room - size
        return items, room


def _response_bytes(cell: Scored) -> int:
    about = pq.read_metadata(cell.samples)
    column = about.schema.names.index("response")
    groups = (about.row_group(group) for group in range(about.num_row_groups))
    return sum(group.column(column).total_uncompressed_size for group in groups)
