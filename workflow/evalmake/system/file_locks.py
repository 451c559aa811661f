"""Share out things among processes, by locks that the system frees when a process ends."""

import fcntl
import os
from pathlib import Path


def claim(lock: Path) -> int | None:
    """Return the descriptor that holds the lock, or None if another process has it."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
