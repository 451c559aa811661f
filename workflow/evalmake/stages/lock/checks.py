"""Compare what a run from a lock file finds with what was locked."""

from collections.abc import Mapping
from typing import Any

from evalmake.errors import EvalmakeError


def differing(locked: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    return [name for name in {**locked, **found} if locked.get(name) != found.get(name)]


def check_locked(locked: Mapping[str, Any] | None, found: Mapping[str, Any]) -> None:
    """Raise, naming each part that differs. Nothing is checked where nothing was locked."""
    if locked and (names := differing(locked, found)):
        parts = (f"{n} (locked {locked.get(n)!s:.12}, found {found.get(n)!s:.12})" for n in names)
        raise EvalmakeError(
            f"this differs from the lock: {', '.join(parts)}. Restore it, or delete the `lock` "
            "section to run with what is there"
        )


def check_requests(cell: Mapping[str, Any], rendered: Mapping[str, Any]) -> None:
    """The model and the data are as locked by now, so the cause is a setting or a library."""
    check_locked(cell["decoding"], rendered["decoding"])
    found = {"prompts or seeds": rendered["requests_digest"]}
    check_locked(cell["requests"] and {"prompts or seeds": cell["requests"]}, found)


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
            changed = differing(files, now["tasks"].get(task, files))
            found += [f"{task}: the file of `{key}` has changed" for key in changed]
        before, after = earlier["libraries"], now["libraries"]
        found += [
            f"{name} was {before.get(name, 'absent')}, and is {after.get(name, 'absent')}"
            for name in differing(before, after)
        ]
    return found
