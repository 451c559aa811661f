"""Turn an engine's exception into a short message that names the setting to change."""

import re
from contextlib import suppress
from pathlib import Path

from evalmake.engines.registry import OUT_OF_MEMORY, engine_info
from evalmake.errors import EvalmakeError

_REMOTE_CODE = "it runs code of its own. If you trust that, set `trust_remote_code`"


def explain(error: Exception, engine: str, log: Path) -> str:
    """Return what went wrong and what to change, with the path of the engine's log."""
    if isinstance(error, EvalmakeError):
        return str(error)
    declared = engine_info(engine)
    text = f"{type(error).__name__}: {error}".lower()
    if any(sign in text for sign in declared.crash_signs):
        with suppress(OSError):
            lines = log.read_text(encoding="utf-8", errors="replace").lower().splitlines()
            text += " ".join(line for line in lines if re.search(r"\w+error: ", line))
    for signs, advice in (
        (("trust_remote_code",), _REMOTE_CODE),
        *declared.failure_advice,
        (OUT_OF_MEMORY, "out of memory. Raise `gpus`, or give the job more memory"),
    ):
        if any(sign in text for sign in signs):
            return f"{advice}. The log is {log}"
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"the engine failed with {type(error).__name__}: {first_line:.300}. The log is {log}"
