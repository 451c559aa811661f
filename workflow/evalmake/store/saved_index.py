"""Keep a model's index in a file, so that the next job need not scan its segments again.

The file is only a cache: if it is missing, damaged or cannot be written, the segments are scanned.
It lives in the project, not in the store, which may be read-only or shared with other releases.
It is replaced whole and says which bytes it describes, so several writers need no lock.

It holds a checksum of all that follows, one line of JSON, and the columns of `Locations`.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalmake.store.folder import Store
from evalmake.store.locations import NO_LOCATIONS, Locations
from evalmake.store.scanning import Scanned
from evalmake.system.atomic import replacing
from evalmake.system.digests import digest
from evalmake.system.layout import INDEXES

# Fewer records than this are scanned in a few milliseconds, so no file is kept for them.
MIN_RECORDS = 1000
_VERSION = 1


class Snapshot(NamedTuple):
    """A model's records as they were at one time."""

    segments: dict[str, Scanned]  # by file name, in the order of their numbers
    locations: Locations  # in the order that `merge` gives
    distinct_keys: int


EMPTY = Snapshot({}, NO_LOCATIONS, 0)


def index_file(store: Store, identity: str) -> Path:
    """Return where this project keeps the index of one model in one store."""
    return _folder(store) / identity


def _folder(store: Store) -> Path:
    # By its relative path, so that a project that is moved or copied keeps its indexes.
    return INDEXES.absolute() / digest(os.path.relpath(store.root.resolve()), _VERSION)


def load(path: Path) -> Snapshot:
    """Return the saved snapshot, or an empty one if there is no intact file."""
    if not os.access(path.parent, os.W_OK):  # If it proved wrong, it could not be discarded.
        return EMPTY
    # It is read, not mapped: on NFS, a mapped file that another machine replaces kills the reader.
    try:
        with path.open("rb") as file:
            checksum, header = file.read(4), file.readline()
            data = np.fromfile(file, np.uint8)
    except OSError:
        return EMPTY
    if checksum != zlib.crc32(data.data, zlib.crc32(header)).to_bytes(4) or not header:
        return EMPTY
    segments, rows, distinct_keys = json.loads(header)
    columns = []
    for column in NO_LOCATIONS:
        columns.append(data[: rows * column.itemsize].view(column.dtype))
        data = data[rows * column.itemsize :]
    scanned = {name: Scanned(*fields) for name, fields in segments.items()}
    return Snapshot(scanned, Locations._make(columns), distinct_keys)


def save(path: Path, snapshot: Snapshot) -> None:
    """Replace the saved snapshot, if it is large enough to be worth a file and there is room."""
    rows = len(snapshot.locations.keys)
    if rows < MIN_RECORDS:
        discard(path)
        return
    header = json.dumps([snapshot.segments, rows, snapshot.distinct_keys]).encode() + b"\n"
    parts = [memoryview(header), *(column.view(np.uint8).data for column in snapshot.locations)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as file:
        file.write(checksum.to_bytes(4))
        file.writelines(parts)


def discard(path: Path) -> None:
    """Delete a saved snapshot, so that the next reader scans the segments."""
    with suppress(OSError):
        path.unlink()


def discard_orphans(store: Store) -> None:
    """Delete the indexes of models that have left the store, and what killed jobs half wrote."""
    identities = set(store.identities())
    for path in _folder(store).glob("*"):
        if path.name not in identities:
            discard(path)
