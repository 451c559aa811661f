"""Hashes of files, remembered so that unchanged weights are read once."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from evalmake.system.atomic import write_text
from evalmake.system.digests import digest
from evalmake.system.layout import HASHES, HELD

CHUNK_BYTES = 64 << 20  # part of the hash's definition
_READ_BYTES = 1 << 20
_THREADS = 16
# Some file systems keep times to the second, so a file this new could change and look the same.
_SETTLED_NS = 2_000_000_000


Mark = tuple[int, int] | None


def mark(path: Path) -> Mark:
    """Return enough about a file or folder to tell later that it was rewritten or removed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def signature(paths: Iterable[Path]) -> str:
    """Return a digest that changes when a file may have. It has the ctime, to catch `cp -p`."""
    return digest([(str(path), _signed_status(path)) for path in paths])


def is_held(path: Path) -> bool:
    return any(part.startswith(HELD) for part in path.parts)


def _signed_status(path: Path) -> tuple[int, int, int, int]:
    """A held file's ctime is left out: it changes when the trainer deletes the other link."""
    size, modified, changed, inode = _status(path)
    return size, modified, 0 if is_held(path) else changed, inode


def _status(path: Path) -> tuple[int, int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def hash_files(paths: Sequence[Path]) -> dict[Path, str]:
    """Return each file's hash: the SHA-256 of its 64 MiB chunks' SHA-256s, made in parallel."""
    started = time.time_ns()
    before = {path: _status(path) for path in paths}
    memos = {path: HASHES / digest(path.name, before[path]) for path in paths}
    hashes = {path: found for path in paths if (found := _recall(memos[path]))}
    with ThreadPoolExecutor(_THREADS) as pool:
        chunks = {
            path: [pool.submit(_hash_chunk, path, at) for at in range(0, size, CHUNK_BYTES)]
            for path, (size, *_) in before.items()
            if path not in hashes
        }
    for path, futures in chunks.items():
        hashes[path] = hashlib.sha256(b"".join(f.result() for f in futures)).hexdigest()
        size, _, changed, _ = before[path]
        if size > _READ_BYTES and changed < started - _SETTLED_NS and _status(path) == before[path]:
            with suppress(OSError):  # The memo only saves time.
                write_text(memos[path], hashes[path])
    return {path: hashes[path] for path in paths}


def hash_bytes(content: bytes) -> str:
    """Return what `hash_files` gives for a file with this content."""
    chunks = (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))
    return hashlib.sha256(b"".join(hashlib.sha256(c).digest() for c in chunks)).hexdigest()


def _recall(memo: Path) -> str | None:
    try:
        text = memo.read_text("latin-1")
    except OSError:
        return None
    return text if re.fullmatch("[0-9a-f]{64}", text) else None


def _hash_chunk(path: Path, start: int) -> bytes:
    hasher = hashlib.sha256()
    view = memoryview(bytearray(_READ_BYTES))
    with path.open("rb", buffering=0) as file:
        file.seek(start, os.SEEK_SET)
        left = CHUNK_BYTES
        while left and (count := file.readinto(view[: min(left, _READ_BYTES)])):
            hasher.update(view[:count])
            left -= count
    return hasher.digest()
