"""A compile cache for each engine that is running, kept for the next to use."""

import os
from itertools import count
from pathlib import Path

from evalmake.system.file_locks import claim

_CHOSEN = "EVALMAKE_VLLM_CACHE"


def choose_compile_cache() -> None:
    """Give this engine a compile cache that no running engine uses.

    Engines that share one can read each other's half-written files. The first takes vLLM's own
    folder, and each further one the first free folder inside it.
    """
    if os.environ.get(_CHOSEN) == str(os.getpid()):
        return
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("VLLM_CACHE_ROOT") or home / "vllm")
    for number in count():
        folder = root / "evalmake" / str(number) if number else root
        try:
            if claim(folder / "evalmake.lock") is not None:
                break
        except OSError:  # The file system has no locks, so vLLM's default is the best there is.
            return
    os.environ.update({"VLLM_CACHE_ROOT": str(folder), _CHOSEN: str(os.getpid())})
