"""The code that this process has imported, and whether that is still what is on disk."""

import sys
from collections.abc import Mapping
from pathlib import Path

from evalmake.system.file_hashes import mark


def imported_files() -> list[str]:
    """Return the file of each module that this process has imported, without waking a lazy one."""
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return [file for names in modules if isinstance(file := names.get("__file__"), str)]


def loaded_code() -> dict[str, object]:
    """Return a mark of each file that this process has imported.

    That shows edits to a library that is installed in editable mode, such as an engine's plugin.
    """
    return {file: mark(Path(file)) for file in imported_files()}


def is_unchanged(code: Mapping[str, object]) -> bool:
    return all(mark(Path(file)) == before for file, before in code.items())
