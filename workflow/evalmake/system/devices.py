"""Which GPUs this process may use."""

import os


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
