"""The GPUs that CUDA gives this job, read through NVML, which itself sees every GPU."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pynvml

from evalmake.system.devices import gpu_handle, visible_gpus


class Gpus:
    """The first `count` visible GPUs, since an engine takes those."""

    def __init__(self, count: int) -> None:
        self._handles: list[Any] = []
        if names := visible_gpus()[:count] if count else []:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                self._handles = [gpu_handle(name) for name in names]

    def read(self) -> dict[str, Any]:
        """Return the GPUs' name, load, memory and energy.

        A figure is None unless every GPU gives it. A MIG slice gives only its memory.
        """
        names = self._each(pynvml.nvmlDeviceGetName)
        busy = self._each(lambda gpu: pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu)
        memory = self._each(lambda gpu: pynvml.nvmlDeviceGetMemoryInfo(gpu).used)
        millijoules = self._each(pynvml.nvmlDeviceGetTotalEnergyConsumption)
        milliwatts = self._each(pynvml.nvmlDeviceGetPowerUsage)
        return {
            "gpu_model": "; ".join(dict.fromkeys(names)) or None,
            "gpu_util_percent": sum(busy) / len(busy) if busy else None,
            "gpu_memory_bytes": max(memory, default=None),
            "energy_counter_j": sum(millijoules) / 1000 if millijoules else None,
            "power_w": sum(milliwatts) / 1000 if milliwatts else None,
        }

    def _each(self, ask: Callable[[Any], Any]) -> list[Any]:
        try:
            return [ask(handle) for handle in self._handles]
        except pynvml.NVMLError:
            return []
