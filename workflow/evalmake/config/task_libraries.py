"""Name a task of a library, such as lm-eval, and tell who names one wrongly what to write."""

import json
from pathlib import Path
from typing import Any

from evalmake.errors import ConfigError
from evalmake.tasks.registry import SOURCES


def short_form(entry: str) -> tuple[str, dict[str, str] | None]:
    """Return the name and the settings that `lm_eval:NAME` stands for. Other names have none."""
    library, colon, named = entry.partition(":")
    if not (colon and library in SOURCES.built_in and SOURCES[library].keys):
        return entry, None
    named = named.strip()
    is_file = named.lower().endswith((".yaml", ".yml"))
    return Path(named).stem if is_file else named, {library: named}


def chosen_tasks(entries: list[str], earlier: dict[str, Any]) -> dict[str, Any]:
    """Return the tasks of a list. Each keeps its earlier settings, if they are of the same task."""
    tasks: dict[str, Any] = {}
    written: dict[str, str] = {}
    for entry in entries:
        name, own = short_form(entry)
        if written.setdefault(name, entry) != entry:
            raise ConfigError(
                f"tasks: {written[name]} and {entry} would both be called {name}. "
                "List the tasks as a mapping, and give one another name: "
                f"`{name}_2: {_flow(own or short_form(written[name])[1] or {})}`"
            )
        before = earlier.get(name)
        is_same = not own or (isinstance(before, dict) and own.items() <= before.items())
        tasks[name] = before if is_same else own
    return tasks


def library_advice(name: str, file: Path | None) -> str | None:
    """Say what to write, if a task's name or its file belongs to a library."""
    for library in SOURCES.built_in:
        if value := SOURCES[library].claim(name, file):
            found = f"{file} is a task file of {library}" if file else f"only {library} has {name}"
            line = f"{name}: {_flow({library: value})}"
            return f"{found}. Under `tasks`, write `{line}`; or in a list, `{library}:{value}`"
    return None


def _flow(settings: dict[str, str]) -> str:
    plain = {k: json.dumps(v) if set(v) & set(",:{}[]#") else v for k, v in settings.items()}
    return "{" + ", ".join(f"{key}: {value}" for key, value in plain.items()) + "}"
