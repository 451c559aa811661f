"""Compare what a run from a lock file finds with what was locked."""

from collections.abc import Mapping
from typing import Any

from evalmake.config.lock import differing


def differences(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """What a finished run has that its lock has not. Other weights, data or prompts fail sooner."""
    found = []
    for model, cells in earlier["cells"].items():
        for task, cell in cells.items():
            if not (own := now["cells"].get(model, {}).get(task)):
                found.append(f"{model} on {task} is in the lock, but was not run")
            elif cell["records"] != own["records"]:
                found.append(f"{model} on {task}: the responses differ from the locked ones")
            elif cell["scores"] not in (None, own["scores"]):
                found.append(f"{model} on {task}: the same responses are scored differently")
    if found:  # These alone change no table, but they may be the cause.
        for task, files in earlier["tasks"].items():
            hashes = now["tasks"].get(task, files)
            changed = [key for key in differing(files, hashes) if key in files]
            found += [f"{task}: the file of `{key}` has changed" for key in changed]
        before, after = earlier["libraries"], now["libraries"]
        found += [
            f"{name} was {before.get(name, 'absent')}, and is {after.get(name, 'absent')}"
            for name in differing(before, after)
        ]
    return found
