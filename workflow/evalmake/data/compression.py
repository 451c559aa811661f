"""The bytes of a file that may be packed with gzip, bzip2, xz or zstd."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from evalmake.data import limits
from evalmake.errors import EvalmakeError

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@contextmanager
def open_unpacked(path: Path) -> Iterator[BinaryIO]:
    # Given no name, xopen goes by the content. A browser may unpack a file and keep its name.
    with os.fdopen(os.open(path, os.O_RDONLY), "rb") as file, xopen(file, "rb", threads=0) as data:
        yield data


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield the unpacked bytes, a block at a time."""
    with open_unpacked(path) as stream:
        try:
            yield from iter(lambda: stream.read(1 << 20), b"")
        except MemoryError:
            raise
        except Exception as error:  # Each format's library has errors of its own.
            raise EvalmakeError(
                f"{path}: the file is damaged or cut short ({error}). Copy or download it again."
            ) from error


def check_unpacks(path: Path) -> None:
    """Read a file to its end, so that a damaged or oversized one is refused before any row."""
    for size in accumulate(map(len, read_blocks(path))):
        limits.check_unpacked(path, size, "If that is intended, unpack the file first.")
