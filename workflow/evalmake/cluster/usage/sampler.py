"""`python -m evalmake.cluster.usage.sampler PID GPUS` prints its parent's usage each second.

It is a process, not a thread, so that it takes no turn at the engine's interpreter, a stuck driver
stalls nothing, and an engine that forks cannot inherit one of NVML's locks.
"""

import json
import os
import select
import signal
import sys
import time

import psutil

from evalmake.cluster.usage.gpus import Gpus
from evalmake.cluster.usage.processes import ProcessTree

_EVERY_S = 1.0


def main(parent: int, gpu_count: int) -> None:
    """Print a reading each second until the parent ends. Any input asks for one last reading."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # These reach the whole job, whose end is measured.
    processes, gpus = ProcessTree(psutil.Process(parent)), Gpus(gpu_count)
    last = False
    while os.getppid() == parent:
        print(json.dumps({"time": time.monotonic(), **processes.read(), **gpus.read()}), flush=True)
        if last:
            break
        last = bool(select.select([sys.stdin], [], [], _EVERY_S)[0])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
