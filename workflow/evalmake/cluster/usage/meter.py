"""Keep an attempt's usage up to date while it runs."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from evalmake.bundle import PACKAGE
from evalmake.cluster.attempts import Attempt
from evalmake.cluster.usage.processes import ProcessTree

_LAST_READING_S = 1.0


class Meter:
    """Folds the sampler's readings into an attempt. What is never read stays None."""

    def __init__(self, attempt: Attempt, earlier_cpu_s: float = 0.0) -> None:
        self._attempt, self._earlier_cpu_s = attempt, earlier_cpu_s
        self._last: dict[str, Any] = {}
        self._means: dict[str, tuple[float, int]] = {}

    def add(self, reading: dict[str, Any]) -> None:
        attempt = self._attempt
        attempt.cpu_s = max(reading["cpu_s"] - self._earlier_cpu_s, 0.0)
        attempt.memory_limit_bytes = reading["memory_limit_bytes"]
        self._keep_peak("peak_memory_bytes", reading["memory_bytes"])
        if attempt.device == "cpu":  # The engine passed the GPUs over, so their load is another's.
            attempt.gpu_util_percent = attempt.generate_gpu_util_percent = attempt.energy_j = None
            attempt.peak_gpu_memory_bytes = None
            return
        attempt.device = attempt.device or reading["gpu_model"]
        self._keep_peak("peak_gpu_memory_bytes", reading["gpu_memory_bytes"])
        self._keep_mean("gpu_util_percent", reading["gpu_util_percent"])
        if attempt.clock == "generate_s":
            self._keep_mean("generate_gpu_util_percent", reading["gpu_util_percent"])
        if (joules := _energy_j(self._last, reading)) is not None:
            attempt.energy_j = (attempt.energy_j or 0.0) + joules
        self._last = reading

    def _keep_peak(self, name: str, value: int | None) -> None:
        if value is not None:
            setattr(self._attempt, name, max(value, getattr(self._attempt, name) or 0))

    def _keep_mean(self, name: str, value: float | None) -> None:
        if value is not None:
            total, count = self._means.get(name, (0.0, 0))
            self._means[name] = total + value, count + 1
            setattr(self._attempt, name, (total + value) / (count + 1))


def _energy_j(before: dict[str, Any], now: dict[str, Any]) -> float | None:
    """Return the joules used between two readings, or None if the GPUs do not say.

    Cards older than Volta have no energy counter, so their power is integrated.
    """
    counters = before.get("energy_counter_j"), now["energy_counter_j"]
    if counters[0] is not None and counters[1] is not None and counters[1] >= counters[0]:
        return float(counters[1] - counters[0])
    if before.get("power_w") is not None and now["power_w"] is not None:
        return float((before["power_w"] + now["power_w"]) / 2 * (now["time"] - before["time"]))
    return None


@contextmanager
def metering(attempt: Attempt) -> Iterator[None]:
    """Sample this process and its GPUs. If that fails, the figures stay unknown."""
    # A kept engine's processes have worked for earlier attempts.
    children_s = ProcessTree(psutil.Process()).read()["cpu_s"] or 0.0
    meter = Meter(attempt, time.process_time() + children_s)
    try:
        sampler = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "evalmake.cluster.usage.sampler",
                str(os.getpid()),
                str(attempt.gpus),
            ],
            cwd=PACKAGE.parent,  # so that it finds this very package
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    except OSError:
        yield
        return

    def follow() -> None:
        for line in sampler.stdout or ():
            with suppress(ValueError):  # Drivers print warnings.
                meter.add(json.loads(line))

    reader = threading.Thread(target=follow, daemon=True)
    reader.start()
    try:
        yield
    finally:
        if sampler.stdin:
            with suppress(OSError), sampler.stdin as orders:
                orders.write(b"last")
        reader.join(_LAST_READING_S)
        sampler.kill()
        with suppress(subprocess.TimeoutExpired):
            sampler.wait(_LAST_READING_S)
