"""Append records to a segment that no other writer touches."""

import os
import threading
import time
from pathlib import Path
from typing import Any

from evalmake.store.folder import Store, unwritable
from evalmake.store.lines import encode
from evalmake.store.requests import Result

SYNC_EVERY_S = 1.0


def writing_flag(segment: Path) -> Path:
    """Return the file that exists while a segment may still grow, so that pruning spares it."""
    return segment.with_suffix(".writing")


class SegmentWriter:
    """Writes results to a new segment.

    Each record reaches the operating system at once. A thread syncs them to the disk, so that a
    slow disk stalls no GPU.
    """

    def __init__(self, store: Store, identity: str, about: dict[str, Any]) -> None:
        store.admit(identity, about)
        self.path = store.new_segment(identity)
        try:
            writing_flag(self.path).touch()
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise unwritable(self.path, error) from None
        self._error: OSError | None = None
        self._unsynced = False
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, daemon=True)
        self._syncer.start()

    def append(self, result: Result, made_by: dict[str, Any]) -> None:
        """Write one record. Nothing is written after a failure, so a torn record is the last."""
        data = encode(result, made_by, time.time_ns())
        try:
            while data and not self._error:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._error = error
        self._unsynced = True
        if self._error:
            raise unwritable(self.path, self._error)

    def close(self) -> None:
        """Sync and close the segment. Raise if any write or sync has failed."""
        self._closing.set()
        self._syncer.join()
        self._sync()
        self._file.close()
        writing_flag(self.path).unlink(missing_ok=True)
        if self._error:
            raise unwritable(self.path, self._error)

    def _keep_synced(self) -> None:
        while not self._closing.wait(SYNC_EVERY_S):
            self._sync()

    def _sync(self) -> None:
        if self._unsynced:
            self._unsynced = False
            try:
                os.fsync(self._file.fileno())
            except OSError as error:
                self._error = error
