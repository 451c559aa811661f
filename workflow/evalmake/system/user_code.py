"""A user's own function, named as `file.py:function`."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError, suggest
from evalmake.system.imports import reveal_modules


def function_file(reference: str) -> Path:
    """A built-in task names its own code as `evalmake/tasks/FILE.py:function`."""
    file = Path(reference.rpartition(":")[0]).expanduser()
    return Path(__file__).parents[2] / file if file.is_relative_to("evalmake/tasks") else file


def load_function(reference: str) -> Callable[..., Any]:
    file, _, name = reference.rpartition(":")
    path = function_file(reference).resolve()
    spec = importlib.util.spec_from_file_location(f"evalmake_user_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    reveal_modules()
    sys.path.append(str(path.parent))
    try:
        # Not through the loader, whose bytecode cache misses an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise EvalmakeError(f"{file} cannot be imported: {describe(error)}") from None
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise EvalmakeError(f"{file} has no function '{name}'. {suggest(name, functions)}")
    return functions[name]  # type: ignore[no-any-return]


def describe(error: Exception) -> str:
    """An exception from a user's code, with the place where it was raised."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = Path(frame.filename).is_relative_to(Path(__file__).parents[1])
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
