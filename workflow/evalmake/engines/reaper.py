"""End an engine's child processes when their parent dies, even by SIGKILL.

vLLM's workers otherwise live on, and hold their GPUs.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_POLL_S = 0.5


class Reaper:
    """Starts a small process that tracks this one's new descendants, to end them when it ends."""

    def __init__(self) -> None:
        existing = [str(child.pid) for child in psutil.Process().children(recursive=True)]
        command = [sys.executable, "-P", __file__, str(os.getpid()), *existing]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE)

    def reap(self) -> None:
        """End the descendants that are left."""
        self._process.communicate(b"now")


def _watch(parent: psutil.Process, spared: set[int]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # These reach the whole job, and it must go last.
    known: set[psutil.Process] = set()
    # Forked children hold the pipe open too, so the parent's death is also seen by adoption.
    told = False
    while not told and os.getppid() == parent.pid:
        told = bool(select.select([sys.stdin], [], [], _POLL_S)[0])
        with suppress(psutil.Error):
            known = {child for child in known if child.is_running()}
            known.update(parent.children(recursive=True))
    for child in known:
        if child.pid not in spared:
            with suppress(psutil.Error):
                child.kill()  # psutil checks that the id has not been reused.


if __name__ == "__main__":
    _watch(psutil.Process(int(sys.argv[1])), {os.getpid(), *map(int, sys.argv[2:])})
