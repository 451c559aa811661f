"""Tell whether the code that a long-lived process imported is still what is on disk."""

import sys
from collections.abc import Mapping
from pathlib import Path

from evalmake.system.file_hashes import mark


def loaded_code() -> dict[str, object]:
    """Return a mark of each file that this process has imported.

    That shows edits to a library that is installed in editable mode, such as an engine's plugin.
    """
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = (file for names in modules if isinstance(file := names.get("__file__"), str))
    return {file: mark(Path(file)) for file in files}


def is_unchanged(code: Mapping[str, object]) -> bool:
    return all(mark(Path(file)) == before for file, before in code.items())
