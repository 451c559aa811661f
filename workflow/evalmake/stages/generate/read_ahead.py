"""Pull the next checkpoint into the page cache while the GPU works on this one."""

import threading
from contextlib import suppress
from pathlib import Path

import psutil

from evalmake.models.files import weight_files
from evalmake.models.resolved import ResolvedModel

_READ_BYTES = 16 << 20


def read_ahead(model: ResolvedModel) -> None:
    """Start reading a checkpoint, unless it would push more useful pages out of memory."""
    if not model.dummy_weights and 2 * model.weight_bytes < psutil.virtual_memory().available:
        threading.Thread(target=_read, args=(Path(model.folders.weights),), daemon=True).start()


def _read(folder: Path) -> None:
    # Network file systems ignore `posix_fadvise`, so the bytes are really read.
    buffer = bytearray(_READ_BYTES)
    with suppress(OSError):  # Loading will say what is wrong.
        for path in weight_files(folder):
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
