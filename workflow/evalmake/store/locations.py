"""A table that says where records are, with one row for each record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.bytes_]
KEY = np.dtype("S32")


class Locations(NamedTuple):
    """Four columns of one length, at 52 bytes a row."""

    keys: Keys
    times_ns: NDArray[np.uint64]
    offsets: NDArray[np.int64]  # where the record's line begins in its segment
    segment_numbers: NDArray[np.int32]  # the segment's place in a list that is sorted by name

    def select(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Locations":
        """Return the rows that a slice, an array of positions or a mask picks."""
        return Locations._make(column[rows] for column in self)


NO_LOCATIONS = Locations._make(np.empty(0, dtype) for dtype in (KEY, "<u8", "<i8", "<i4"))


def merge(tables: Sequence[Locations]) -> tuple[Locations, int]:
    """Join tables, and return the result with its number of distinct keys.

    The earliest record of each key comes first, in the order of the keys. The repeats follow.
    They are kept because one of them counts if the earlier record is lost.
    """
    table = Locations._make(map(np.concatenate, zip(NO_LOCATIONS, *tables, strict=True)))
    # Numbers sort several times faster than text, and few keys share their first eight digits.
    prefixes = table.keys.view(">u8")[:: KEY.itemsize // 8].astype(np.uint64)
    order = np.argsort(prefixes, kind="stable")
    prefixes = prefixes[order]
    pairs = np.flatnonzero(prefixes[1:] == prefixes[:-1])
    is_tied = np.zeros(len(order), bool)
    is_tied[pairs] = is_tied[pairs + 1] = True
    tied = table.select(order[is_tied])
    tie_order = np.lexsort((tied.offsets, tied.segment_numbers, tied.times_ns, tied.keys))
    order[is_tied] = order[is_tied][tie_order]
    is_repeat = np.zeros(len(order), bool)
    is_repeat[pairs + 1] = table.keys[order[pairs + 1]] == table.keys[order[pairs]]
    earliest = order[~is_repeat]
    return table.select(np.concatenate([earliest, order[is_repeat]])), len(earliest)
