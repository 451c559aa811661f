"""Give each job on a workstation GPUs of its own."""

import os
import socket
import tempfile
import time
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.system.devices import visible_gpus  # Projects' profiles import it from here.
from evalmake.system.file_locks import claim

SHARE_GPUS = "EVALMAKE_SHARE_GPUS"


def take_gpus(count: int) -> None:
    """Wait for free GPUs, and hide the others. The locks are the user's, across projects."""
    if not os.environ.pop(SHARE_GPUS, None) or not count:
        return
    visible = visible_gpus()
    if len(visible) < count:
        raise EvalmakeError(f"it needs {count} GPU(s), and {len(visible)} are visible")
    folder = Path(tempfile.gettempdir()) / f"evalmake-{os.getuid()}-{socket.gethostname()}"
    while True:
        held: dict[str, int] = {}
        for gpu in visible:
            if len(held) < count and (lock := claim(folder / gpu.replace("/", "_"))) is not None:
                held[gpu] = lock
        if len(held) == count:
            break
        for lock in held.values():
            os.close(lock)
        time.sleep(1)
    for lock in held.values():
        os.set_inheritable(lock, True)  # A job that starts afresh keeps its GPUs.
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
