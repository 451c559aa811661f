"""Find and read one model's records by key."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from evalmake.errors import EvalmakeError
from evalmake.store import saved_index
from evalmake.store.folder import Store
from evalmake.store.lines import key_of
from evalmake.store.locations import KEY, Keys, merge
from evalmake.store.retractions import retracted
from evalmake.store.saved_index import Snapshot
from evalmake.store.scanning import Scan, Scanned, scan_segment

__all__ = ["KEY", "Index", "Keys"]


class Index:
    """Where a model's intact records are. Of two with one key, the earlier counts.

    `keys` is sorted. The record of `keys[i]` is in the file `segments[segment_numbers[i]]`, at
    `offsets[i]`. `damage` has a message for each segment that could not be read in full.
    With `rescan`, every byte of every segment is checked, whatever an earlier job has saved.
    """

    def __init__(self, store: Store, identity: str, rescan: bool = False) -> None:
        self._file = saved_index.index_file(store, identity)
        saved = saved_index.EMPTY if rescan else saved_index.load(self._file)
        # Pruning removes segments, and network file systems show old listings.
        while (scans := self._scan(store, identity, saved)) is None:
            continue
        current = _updated(saved, scans)
        if rescan or current.segments != saved.segments:
            saved_index.save(self._file, current)
        earliest = current.locations.select(slice(current.distinct_keys))
        self.keys = earliest.keys
        self.offsets = earliest.offsets
        self.segment_numbers = earliest.segment_numbers

    def _scan(self, store: Store, identity: str, saved: Snapshot) -> dict[str, Scan] | None:
        """Return the scan of each segment by name, or None if one vanished meanwhile."""
        forgotten = retracted(store, identity)
        self.segments = store.segments(identity)
        self.damage: list[str] = []
        scans = {}
        for number, path in enumerate(self.segments):
            name = path.name
            try:
                scans[name] = scan_segment(path, number, forgotten[name], saved.segments.get(name))
            except OSError as error:
                if path not in store.segments(identity):
                    return None
                self.damage.append(f"{path} cannot be read: {error.strerror}")
                scans[name] = Scan(Scanned(), earlier_holds=False, found=[])
            if damaged := scans[name].scanned.damaged_lines:
                self.damage.append(f"{path} has {damaged} damaged line(s)")
        return scans

    def find(self, keys: Keys) -> NDArray[np.intp]:
        """Return each key's position in the index, or -1 if it has no record."""
        if not len(self.keys):
            return np.full(len(keys), -1, np.intp)
        positions = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[positions] == keys, positions, -1)

    def records(self, positions: NDArray[np.intp]) -> Iterator[dict[str, Any]]:
        """Yield the record at each position."""
        return map(json.loads, self.lines(positions))

    def lines(self, positions: NDArray[np.intp]) -> Iterator[bytes]:
        """Yield the line at each position, checked again, since its file may have changed."""
        files: dict[int, BinaryIO] = {}
        with ExitStack() as stack:
            for position in positions:
                number = int(self.segment_numbers[position])
                try:
                    if number not in files:
                        files[number] = stack.enter_context(self.segments[number].open("rb"))
                    files[number].seek(self.offsets[position])
                    line = files[number].readline()
                except OSError:
                    line = b""
                if key_of(line) != self.keys[position]:
                    # A failing disk changes bytes and no file time. The next reader must scan.
                    saved_index.discard(self._file)
                    raise EvalmakeError(
                        f"{self.segments[number]} changed as it was read, or is damaged. Run again"
                    )
                yield line


def _updated(saved: Snapshot, scans: dict[str, Scan]) -> Snapshot:
    """Return the saved records that are still there, together with those that were just found."""
    segments = {name: scan.scanned for name, scan in scans.items()}
    found = [table for scan in scans.values() for table in scan.found if len(table.keys)]
    holding = {name: number for number, name in enumerate(scans) if scans[name].earlier_holds}
    new_numbers = [holding.get(name, -1) for name in saved.segments]
    if not found and new_numbers == list(range(len(new_numbers))):
        return saved._replace(segments=segments)
    numbers = np.array(new_numbers, np.int32)[saved.locations.segment_numbers]
    kept = saved.locations._replace(segment_numbers=numbers)
    if -1 in new_numbers:
        kept = kept.select(numbers >= 0)
    return Snapshot(segments, *merge([kept, *found]))
