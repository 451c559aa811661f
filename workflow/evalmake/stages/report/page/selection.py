"""Choose the samples of a task that the page has room for. Every model gets the same items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalmake.stages.report.cells import Scored
from evalmake.stages.report.outcomes import OUTCOMES, outcome_masks
from evalmake.stats.spread import Codes, Values
from evalmake.system.tables import read_batches, read_columns

_BITS = {name: 1 << place for place, name in enumerate(OUTCOMES)}
_FAULTS = ("unparsed", "truncated", "empty", "grader_failed", "refused")
_SAMPLES_AN_ITEM = 4  # when not all of them fit


@dataclass(frozen=True, slots=True)
class Survey:
    """All of a cell's samples, without their text."""

    items: Codes  # each sample's item
    outcomes: NDArray[np.uint8]  # each sample's, as a bit for each of `OUTCOMES`
    scores: Values  # each item's mean, or NaN

    @property
    def totals(self) -> list[int]:
        return [int(np.count_nonzero(self.outcomes & bit)) for bit in _BITS.values()]

    def items_with(self, outcome: str) -> Codes:
        return self.items[self.outcomes & _BITS[outcome] > 0]

    def rows(self, items: Codes, most: int) -> Codes:
        """Return the rows of up to `most` samples of each item, preferring distinct outcomes."""
        rows = np.flatnonzero(np.isin(self.items, items))
        own, repeats = self.items[rows], np.ones(len(rows), np.bool_)
        repeats[np.unique(own * 256 + self.outcomes[rows], return_index=True)[1]] = False
        ranks = np.arange(len(rows)) - np.searchsorted(own, own)
        return np.sort(rows[np.lexsort((repeats, own))][ranks < most])


def survey(cell: Scored) -> Survey:
    table = read_columns(cell.samples, ["id", "score"])
    starts = np.array(pc.not_equal(table["id"][1:], table["id"][:-1]), np.intp)
    items = np.concatenate([[0], np.cumsum(starts)])
    columns, outcomes = ["outcome", "finish_reason"], []
    if cell.counts["empty"]:
        columns.append("response")
    for batch in read_batches(cell.samples, columns):
        masks = outcome_masks(batch)
        outcomes.append(sum(masks[name] * np.uint8(bit) for name, bit in _BITS.items()))
    scores = np.bincount(items, table["score"].to_numpy()) / np.bincount(items)
    return Survey(items, np.hstack(outcomes), scores)


def ranked_items(surveys: Sequence[Survey]) -> Codes:
    """Return the items in the order in which they get room on the page.

    They are drawn at random, by turns from all items, from disagreements and from each fault. So a
    page with room for a few items still shows the faults that are rare.
    """
    scores = np.array([each.scores for each in surveys])
    order = np.random.RandomState(0).permutation(scores.shape[1])
    kinds = [np.flatnonzero(np.ptp(np.nan_to_num(scores), axis=0))]
    kinds += (np.concatenate([each.items_with(name) for each in surveys]) for name in _FAULTS)
    turns = np.arange(len(order))
    for kind in kinds:
        members = np.flatnonzero(np.isin(order, kind))
        turns[members] = np.minimum(turns[members], np.arange(len(members)))
    return order[np.argsort(turns, kind="stable")]


def shape(cells: Sequence[Scored], room: int) -> tuple[int, int]:
    """Return how many items, and how many samples of each in a cell, fit in `room` samples."""
    items, samples = cells[0].counts["items"], [cell.counts["samples"] for cell in cells]
    if sum(samples) <= room:
        return items, max(samples)
    each = max(room // (items * len(cells)), min(_SAMPLES_AN_ITEM, -(-max(samples) // items)))
    each = max(1, min(each, room // len(cells)))
    return min(items, room // (each * len(cells))), each
