"""Time a whole process, and each line that it prints."""

import json
import os
import subprocess
import sys
import time
import traceback
from dataclasses import dataclass

from inputs import CHECKOUT, WORK

_PRIVATE = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}


@dataclass
class Timed:
    wall_s: float
    cpu_s: float
    peak_mb: float  # of its largest process
    lines: list[tuple[float, str]]

    def first(self, text):
        return next(at for at, line in self.lines if text in line)

    def last(self, text):
        return next(at for at, line in reversed(self.lines) if text in line)


def show(work, **figures):
    print(json.dumps({"work": work} | figures), flush=True)


def run_each(known, words):
    """Run the named measurements. One that fails does not cost the others their GPU time."""
    has_failed = False
    for word in words:
        began = time.monotonic()
        try:
            known[word]()
        except Exception:
            traceback.print_exc()
            has_failed = True
        print(f"{word} took {time.monotonic() - began:.0f} s in all", file=sys.stderr, flush=True)
    sys.exit(has_failed)


def timed(module, *arguments, folder, checkout=CHECKOUT):
    paths = [
        str(checkout / "workflow"),
        str(CHECKOUT),
        *filter(None, [os.environ.get("PYTHONPATH")]),
    ]
    environment = os.environ | _PRIVATE | _LOOPBACK | {"PYTHONPATH": os.pathsep.join(paths)}
    # Left to itself, Triton uses one folder when vLLM compiles, and another when it has compiled.
    environment.setdefault("TRITON_CACHE_DIR", str(WORK / "triton"))
    command, began = [sys.executable, "-u", "-m", module, *map(str, arguments)], time.monotonic()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    lines = []
    with (folder / "output.log").open("a", buffering=1) as log:
        for line in process.stdout:
            lines.append((time.monotonic() - began, line.rstrip()))
            log.write(f"{lines[-1][0]:7.2f} {line}")
    _, status, usage = os.wait4(process.pid, 0)
    found = Timed(
        time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, lines
    )
    if status:
        raise RuntimeError("\n".join([f"{module} failed:", *(line for _, line in lines[-40:])]))
    return found
