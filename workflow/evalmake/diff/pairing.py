"""Decide which items of two runs are the same item.

An id does not settle it: a row can be edited under its id, and rows can be numbered anew. So two
items are paired only if their rows agree in every field that both have, and besides:

- if fields were only added or only removed, they have the same right answer or the same prompt;
- if fields were renamed or are ignored, or their `id` fields differ, they have both.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalmake.stages.report.history.item_tables import FIELD

Columns = Mapping[str, Sequence[Any]]  # of a cell's items and prompts


@dataclass(frozen=True, slots=True)
class Pairing:
    before: list[int]  # the row of each paired item in the first run
    after: list[int]  # and in the second
    removed: list[str]  # ids
    added: list[str]
    edited: list[str]  # ids that both runs have, but for different items
    edited_in: list[str]  # the fields in which those differ


def pair_items(before: Columns, after: Columns, ignored: Collection[str] = ()) -> Pairing:
    fields = [{name for name in side if name.startswith(FIELD)} for side in (before, after)]
    both = fields[0] & fields[1]
    shared = sorted(both - {FIELD + name for name in ignored})
    content = [name for name in shared if name.casefold() != f"{FIELD}id"]
    keys = [[*content, "prompt", "right"]]
    if content and both in fields and len(shared) == len(both):
        keys = [[*shared, "right"], [*shared, "prompt"], *keys]
    pairs: dict[int, int] = {}
    for place in ("id", "group"):  # First under one id, and then anywhere in one subject.
        for key in keys:
            if len(pairs) < min(len(before["id"]), len(after["id"])):
                old = _unique(before, [place, *key], pairs.keys())
                new = _unique(after, [place, *key], set(pairs.values()))
                pairs |= {row: new[values] for values, row in old.items() if values in new}
    old_ids, new_ids = _other_ids(before, pairs.keys()), _other_ids(after, set(pairs.values()))
    edited = [item for item in old_ids if item in new_ids]
    edited_in = [
        name.removeprefix(FIELD)
        for name in shared
        if any(before[name][old_ids[item]] != after[name][new_ids[item]] for item in edited)
    ]
    return Pairing(
        before=sorted(pairs),
        after=[pairs[row] for row in sorted(pairs)],
        removed=[item for item in old_ids if item not in new_ids],
        added=[item for item in new_ids if item not in old_ids],
        edited=edited,
        edited_in=edited_in,
    )


def _unique(side: Columns, names: Sequence[str], taken: Collection[int]) -> dict[Any, int]:
    """Return the unpaired rows by their values in some columns, but none that has a twin."""
    rows = enumerate(zip(*(side[name] for name in names), strict=True))
    free = [(values, row) for row, values in rows if row not in taken]
    counts = Counter(values for values, _ in free)
    return {values: row for values, row in free if counts[values] == 1}


def _other_ids(side: Columns, taken: Collection[int]) -> dict[str, int]:
    return {item: row for row, item in enumerate(side["id"]) if row not in taken}
