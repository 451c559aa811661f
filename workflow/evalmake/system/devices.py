"""Which GPUs this process may use, and how full they are."""

import os
from typing import Any


def visible_gpus() -> list[str]:
    """Return the GPUs' numbers or UUIDs, in CUDA's order. An entry such as -1 ends the list."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return _all_gpus()
    names = []
    for name in map(str.strip, listed.split(",")):
        if not (name.isdigit() or name.startswith(("GPU-", "MIG-"))):
            break
        names.append(name)
    return names


def _all_gpus() -> list[str]:
    import pynvml

    try:
        pynvml.nvmlInit()
        return [str(number) for number in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError:
        return []


def gpu_memory(count: int) -> list[Any]:
    """Return the `free` and `total` bytes of the first visible GPUs, or nothing if unknown."""
    import pynvml

    try:
        pynvml.nvmlInit()
        return [pynvml.nvmlDeviceGetMemoryInfo(gpu_handle(name)) for name in visible_gpus()[:count]]
    except pynvml.NVMLError:
        return []


def gpu_handle(name: str) -> Any:
    """Return NVML's handle of a GPU, given its number or UUID."""
    import pynvml

    if name.isdigit():
        return pynvml.nvmlDeviceGetHandleByIndex(int(name))
    if name.startswith("GPU-"):  # CUDA takes the start of a UUID too.
        for number in range(pynvml.nvmlDeviceGetCount()):
            handle = pynvml.nvmlDeviceGetHandleByIndex(number)
            if pynvml.nvmlDeviceGetUUID(handle).startswith(name):
                return handle
    return pynvml.nvmlDeviceGetHandleByUUID(name)
