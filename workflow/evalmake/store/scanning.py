"""List the records of a segment, reading no more of it than has changed since the last scan."""

import os
import time
import zlib
from collections.abc import Iterator, Set
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from evalmake.store.lines import parse_block
from evalmake.store.locations import Locations

BLOCK_BYTES = 1 << 20
# Some file systems keep times to the second, so a file this new could change and look the same.
SETTLED_NS = 2_000_000_000


class Scanned(NamedTuple):
    """What has been read of a segment: enough to tell later whether that part has changed."""

    status: str = ""  # the file's size, times and inode; empty if it was too new to rely on them
    length: int = 0  # in bytes, up to the end of the last whole line
    checksum: int = 0  # of those bytes
    damaged_lines: int = 0
    forgotten: int = 0  # a checksum of the forgotten keys, whose records were left out


class Scan(NamedTuple):
    """The outcome of looking at a segment."""

    scanned: Scanned
    earlier_holds: bool  # whether the records that the earlier scan found are still there
    found: list[Locations]  # the other records


def scan_segment(path: Path, number: int, forgotten: Set[bytes], earlier: Scanned | None) -> Scan:
    """Return the intact records of a segment that an `earlier` scan does not cover.

    A file whose status is the same is not read. Otherwise one checksum tells whether it has only
    grown, which is far cheaper than checking each line again.
    """
    forgotten_checksum = zlib.crc32(b"".join(sorted(forgotten)))
    if earlier and earlier.forgotten != forgotten_checksum:
        earlier = None
    # NFS may give an old status for a path, but asks its server when a file is opened.
    with path.open("rb") as file:
        status = _settled_status(file)
        if earlier and status and status == earlier.status:
            return Scan(earlier, True, [])
        if earlier and _checksum_of_start(file, earlier.length) != earlier.checksum:
            earlier = None
        _, length, checksum, damaged_lines, _ = earlier or Scanned()
        file.seek(length)
        found = []
        for block in _blocks_of_whole_lines(file):
            keys, times_ns, offsets, damaged = parse_block(block)
            rows = Locations(keys, times_ns, offsets + length, np.full(len(keys), number, np.int32))
            if forgotten:
                rows = rows.select(np.array([key not in forgotten for key in keys.tolist()], bool))
            found.append(rows)
            length += len(block)
            checksum = zlib.crc32(block, checksum)
            damaged_lines += damaged
    scanned = Scanned(status, length, checksum, damaged_lines, forgotten_checksum)
    return Scan(scanned, earlier is not None, found)


def _settled_status(file: BinaryIO) -> str:
    """Return text that any later write will change, or "" if the file is too new for that.

    The ctime gives away an edit whose mtime was put back.
    """
    now_ns, status = time.time_ns(), os.fstat(file.fileno())
    if status.st_ctime_ns > now_ns - SETTLED_NS:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _checksum_of_start(file: BinaryIO, length: int) -> int | None:
    """Return the checksum of the first `length` bytes, or None if the file is shorter."""
    checksum = 0
    while block := file.read(min(length, BLOCK_BYTES)):
        checksum = zlib.crc32(block, checksum)
        length -= len(block)
    return None if length else checksum


def _blocks_of_whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """Yield the rest of a file, without a last line that is torn or still being written."""
    while block := file.read(BLOCK_BYTES) + file.readline():
        if not block.endswith(b"\n"):
            yield block[: block.rfind(b"\n") + 1]
            return
        yield block
