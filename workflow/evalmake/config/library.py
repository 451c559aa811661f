"""Task files: the built-in ones, and a user's own in the folder `tasks/`."""

from pathlib import Path
from typing import Any

from evalmake.config.task_libraries import short_form

BUILT_IN = Path(__file__).parent.parent / "tasks"
USER_TASKS = Path("tasks")


def task_files() -> dict[str, Path]:
    """Each task file by its task's name. A user's file hides a built-in of the same name."""
    folders = (BUILT_IN, USER_TASKS)
    files = [path for folder in folders for path in sorted(folder.glob("*.y*ml"))]
    return {path.stem: path for path in files if path.suffix in (".yaml", ".yml")}


def is_task_file(name: str) -> bool:
    """Return whether a task is named by the path of its file."""
    return name.endswith((".yaml", ".yml")) and not short_form(name)[1]


def merged(base: Any, override: Any) -> Any:
    """Mappings merge, while lists and `data` are replaced."""
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {
        key: value if key == "data" else merged(base.get(key), value)
        for key, value in override.items()
    }
