"""CPU time and memory of a process and its descendants."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from evalmake.cluster.usage.cgroup import Cgroup


class ProcessTree:
    def __init__(self, root: psutil.Process) -> None:
        self._root = root
        self._cpu_s: dict[psutil.Process, float] = {}  # of those that have ended, too
        try:
            self._cgroup = Cgroup.of(Path(f"/proc/{root.pid}/cgroup").read_text())
        except OSError:
            self._cgroup = Cgroup([])

    def read(self) -> dict[str, float | None]:
        """Return the tree's CPU time and memory, leaving out the calling process."""
        private, shared = 0, 0
        for process in (self._root, *self._root.children(recursive=True)):
            if process.pid == os.getpid():
                continue
            with suppress(psutil.Error):
                times, memory = process.cpu_times(), process.memory_info()
                self._cpu_s[process] = times.user + times.system
                # Workers map the same libraries and weights, so those count once.
                mapped = getattr(memory, "shared", 0)
                private, shared = private + memory.rss - mapped, max(shared, mapped)
        return {
            "cpu_s": sum(self._cpu_s.values()),
            "memory_bytes": self._cgroup.job_bytes() or private + shared,
            "memory_limit_bytes": self._cgroup.limit_bytes(),
        }
