"""An engine's exception as a short message that names the setting to change."""

import re
from contextlib import suppress
from pathlib import Path

from evalmake.errors import EvalmakeError

_ADVICE = (
    (
        ("free memory on device",),
        "the GPU is partly in use already. Free it, or lower `options.gpu_memory_utilization`",
    ),
    (
        ("kv cache", "cache blocks"),
        "the weights leave too little GPU memory for the context. Raise `gpus`, or lower "
        "`options.max_model_len` or `sampling.max_tokens`",
    ),
    (
        ("out of memory", "outofmemory", "allocate memory", "memoryerror"),
        "out of memory. Raise `gpus`, or lower `options.max_num_seqs`, "
        "`options.max_num_batched_tokens` or `options.gpu_memory_utilization`",
    ),
    (("trust_remote_code",), "it runs code of its own. If you trust that, set `trust_remote_code`"),
    (
        ("device string must not be empty", "failed to infer device"),
        "vLLM found no GPU. Run where there is one, or use `engine: transformers`",
    ),
    (
        ("enginedead", "engine core initialization failed", "worker proc", "workerproc"),
        "the engine died. If the system killed it, give the job more memory; if a GPU ran out, "
        "raise `gpus` or lower `options.gpu_memory_utilization`",
    ),
)


def explain(error: Exception, log: Path) -> str:
    """Return what went wrong and what to change, with the path of the engine's log."""
    if isinstance(error, EvalmakeError):
        return str(error)
    first_line = next(iter(str(error).strip().splitlines()), "")
    text = f"{type(error).__name__}: {error}".lower()
    if any(sign in text for sign in _ADVICE[-1][0]):  # The cause is in another process's output.
        with suppress(OSError):
            lines = log.read_text(encoding="utf-8", errors="replace").lower().splitlines()
            text += " ".join(line for line in lines if re.search(r"\w+error: ", line))
    advice = next((advice for signs, advice in _ADVICE if any(s in text for s in signs)), None)
    summary = advice or f"the engine failed with {type(error).__name__}: {first_line:.300}"
    return f"{summary}. The log is {log}"
