"""Choose the samples of a task that the page has room for. Every model gets the same items."""

from collections.abc import Sequence

import numpy as np

from evalmake.stages.report.cells import Scored
from evalmake.stages.report.page.survey import BITS, Survey
from evalmake.stats.spread import Codes

_FAULTS = ("unparsed", "truncated", "empty", "grader_failed", "refused")
_SAMPLES_AN_ITEM = 4  # when not all of them fit


def ranked_items(surveys: Sequence[Survey]) -> Codes:
    """Return the items in the order in which they get room on the page.

    They are drawn at random, by turns from all items, from disagreements and from each fault. The
    first turn has an example of each model's every fault, so that a link to it leads somewhere.
    """
    count = int(surveys[0].items[-1]) + 1
    order = np.random.RandomState(0).permutation(count)
    places, turns = np.argsort(order), np.arange(count)
    for verdicts in zip(*(survey.verdicts for survey in surveys), strict=True):
        values = np.nan_to_num([each.item_values for each in verdicts])
        kinds = [places[np.ptp(values, axis=0) > 0]]
        for fault in _FAULTS:
            faulty = [
                places[survey.items[each.outcomes & BITS[fault] > 0]]
                for survey, each in zip(surveys, verdicts, strict=True)
            ]
            kinds.append(np.concatenate(faulty))
            turns[[own.min() for own in faulty if len(own)]] = 0
        for members in map(np.unique, kinds):
            turns[members] = np.minimum(turns[members], np.arange(len(members)))
    return order[np.argsort(turns, kind="stable")]


def chosen_rows(survey: Survey, items: Codes, most: int) -> Codes:
    """Return the rows of up to `most` samples of each item, preferring distinct outcomes."""
    rows = np.flatnonzero(np.isin(survey.items, items))
    own, repeats = survey.items[rows], np.ones(len(rows), np.bool_)
    kinds = np.stack([own, *(each.outcomes[rows] for each in survey.verdicts)], axis=1)
    repeats[np.unique(kinds, axis=0, return_index=True)[1]] = False
    ranks = np.arange(len(rows)) - np.searchsorted(own, own)
    return np.sort(rows[np.lexsort((repeats, own))][ranks < most])


def shape(cells: Sequence[Scored], room: int) -> tuple[int, int]:
    """Return how many items, and how many samples of each in a cell, fit in `room` samples."""
    items, samples = cells[0].counts["items"], [cell.counts["samples"] for cell in cells]
    if sum(samples) <= room:
        return items, max(samples)
    each = max(room // (items * len(cells)), min(_SAMPLES_AN_ITEM, -(-max(samples) // items)))
    each = max(1, min(each, room // len(cells)))
    return min(items, room // (each * len(cells))), each
