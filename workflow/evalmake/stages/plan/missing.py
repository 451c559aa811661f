"""Compare the cells' requests with the store, by columns of keys."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evalmake.models.resolved import FilesChanged, ResolvedModel
from evalmake.stages.plan.other_limits import Asked, Salvage, salvage
from evalmake.stages.render.spec import Rendered
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import read_keys

Rows = NDArray[np.intp]


@dataclass(slots=True)
class Cell:
    """One model on one task. Its requests are rows of a table."""

    model: str
    task: str
    resolved: ResolvedModel
    table: Path
    rendered: Rendered
    lacks_weights: bool = False
    distinct: int = 0
    unavailable: int = 0  # the keys that the store lacks, and that only deleted weights could give
    missing: Rows = field(init=False)  # the rows that the store lacks
    needs: Rows = field(init=False)  # the number, in the run, of each of those rows' key
    owned: Rows = field(init=False)  # the missing rows whose key no earlier row has
    owns: Rows = field(init=False)  # their numbers
    salvaged: Salvage = field(default_factory=Salvage)


@dataclass(slots=True)
class Totals:
    """Counts of distinct keys."""

    requests: int = 0
    missing: int = 0
    damage: list[str] = field(default_factory=list)


def find_missing(cells: Sequence[Cell], store: Store, writes: bool) -> Totals:
    """Fill in what each cell lacks. A key that several cells need is owned by the first.

    What can be made from answers under another limit is not lacking. With `writes`, it is stored.
    """
    totals = Totals()
    by_identity: dict[str, list[Cell]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.lacks_weights):
        by_identity[cell.resolved.identity].append(cell)
    for identity, alike in by_identity.items():
        index = Index(store, identity)
        totals.damage += index.damage
        keys = [read_keys(cell.table) for cell in alike]
        distinct, first, which = np.unique(
            np.concatenate(keys), return_index=True, return_inverse=True
        )
        absent = index.find(distinct) < 0
        ends = np.cumsum([len(own) for own in keys])
        for cell, begin, end in zip(alike, [0, *ends], ends, strict=False):
            mine = which[begin:end]
            rows = np.flatnonzero(absent[mine] & (first[mine] == np.arange(begin, end)))
            asked = Asked((cell.model, cell.task), cell.table, cell.resolved, cell.rendered.salt)
            if len(rows) and not cell.rendered.converses:  # Its job does this, turn by turn.
                with suppress(FilesChanged):  # The model's own job will say so.
                    cell.salvaged = salvage(asked, rows, store, writes)
            absent[mine[cell.salvaged.whole]] = False
        able = sum(
            len(own) for cell, own in zip(alike, keys, strict=True) if not cell.lacks_weights
        )
        unavailable = absent & (first >= able)
        absent &= ~unavailable
        numbers = totals.missing + np.cumsum(absent) - 1
        totals.requests += len(distinct) - int(unavailable.sum())
        totals.missing += int(absent.sum())
        for cell, begin, end in zip(alike, [0, *ends], ends, strict=False):
            mine = which[begin:end]
            cell.distinct = count_distinct(mine)
            cell.unavailable = count_distinct(mine[unavailable[mine]])
            cell.missing = np.flatnonzero(absent[mine])
            cell.needs = numbers[mine[cell.missing]]
            is_first = first[mine[cell.missing]] == begin + cell.missing
            cell.owned, cell.owns = cell.missing[is_first], cell.needs[is_first]
    return totals


def count_distinct(numbers: Rows) -> int:
    return int(np.count_nonzero(np.bincount(numbers - numbers.min()))) if len(numbers) else 0
