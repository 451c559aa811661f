"""Read an engine's exception: what to tell the user, and whether to try again."""

import re
from contextlib import suppress
from pathlib import Path

from evalmake.engines.interface import Savings
from evalmake.engines.registry import OUT_OF_MEMORY, engine_info
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel

_REMOTE_CODE = "it runs code of its own. If you trust that, set `trust_remote_code`"
# Errors of these kinds come from a model's config or the installed libraries, not from bad luck.
_LASTING = (
    *("evalmakeerror", "valueerror", "typeerror", "keyerror", "attributeerror", "validationerror"),
    *("notimplementederror", "importerror", "modulenotfounderror"),
)
_MOST_SAVINGS = 2


def explain(error: Exception, engine: str, log: Path) -> str:
    """Return what went wrong and what to change, with the path of the engine's log."""
    if isinstance(error, EvalmakeError):
        return str(error)
    declared, text = engine_info(engine), _cause(error, engine, log)
    for signs, advice in (
        (("trust_remote_code",), _REMOTE_CODE),
        *declared.failure_advice,
        (OUT_OF_MEMORY, "out of memory. Raise `gpus`, or give the job more memory"),
    ):
        if any(sign in text for sign in signs):
            return f"{advice}. The log is {log}"
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"the engine failed with {type(error).__name__}: {first_line:.300}. The log is {log}"


def more_savings(error: Exception, engine: str, log: Path, tried: Savings) -> Savings | None:
    """Return the savings to start again with, or None if saving memory would not help."""
    declared, text = engine_info(engine), _cause(error, engine, log)
    if not declared.sized_at_start or tried.batch >= _MOST_SAVINGS:
        return None
    if any(sign in text for sign in declared.small_cache_signs):
        return Savings(tried.batch + 1, tried.headroom)  # More headroom would shrink the cache.
    if any(sign in text for sign in OUT_OF_MEMORY):
        return Savings(tried.batch + 1, tried.headroom + 1)
    return None


def will_repeat(error: Exception, model: ResolvedModel, log: Path) -> bool:
    """Return whether a failed start would fail for any checkpoint of that config and shape."""
    own_folders = model.folders.weights, model.folders.tokenizer
    blames_files = isinstance(error, EvalmakeError) and any(f in str(error) for f in own_folders)
    if blames_files or model.adapter_owns_base:
        return False
    text = _cause(error, model.engine, log)
    return any(sign in text for sign in (*_LASTING, *OUT_OF_MEMORY))


def _cause(error: Exception, engine: str, log: Path) -> str:
    """Return an error in small letters, with the errors in the log if another process crashed."""
    text = f"{type(error).__name__}: {error}".lower()
    if any(sign in text for sign in engine_info(engine).crash_signs):
        with suppress(OSError):
            lines = log.read_text(encoding="utf-8", errors="replace").lower().splitlines()
            text += " ".join(line for line in lines if re.search(r"\w+error: ", line))
    return text
