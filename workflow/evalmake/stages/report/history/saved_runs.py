"""The list of the runs that were kept in this project."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path

from evalmake.stages.receipts import from_json, to_json
from evalmake.stages.report.history.snapshot import Archive
from evalmake.system.atomic import write_json
from evalmake.system.layout import SAVED_RUNS

ARCHIVE = Archive(SAVED_RUNS / "files")


@dataclass(frozen=True, slots=True)
class SavedRun:
    number: int
    time: float
    results: str  # the folder that it wrote to
    snapshot: str  # its name in `ARCHIVE`
    name: str = ""  # that the user gave it

    @property
    def when(self) -> str:
        return f"{datetime.fromtimestamp(self.time):%Y-%m-%d %H:%M}"

    def write(self) -> None:
        write_json(_file(self.number), to_json(self))


def saved_runs(results: Path | None = None) -> list[SavedRun]:
    """Return the runs that wrote to a folder, or else all runs, the oldest first."""
    runs = []
    for path in SAVED_RUNS.glob("*.json"):
        with suppress(OSError, ValueError):  # Another process may have only claimed its number.
            runs.append(from_json(SavedRun, json.loads(path.read_bytes())))
    own = (run for run in runs if results is None or run.results == _folder_name(results))
    return sorted(own, key=lambda run: run.number)


def add_run(results: Path, snapshot: str) -> None:
    """Add a run to the list, unless its results are those of the folder's last run."""
    if (earlier := saved_runs(results)) and earlier[-1].snapshot == snapshot:
        return
    run = SavedRun(0, time.time(), _folder_name(results), snapshot)
    taken = [int(path.stem) for path in SAVED_RUNS.glob("*.json") if path.stem.isdecimal()]
    for number in count(max(taken, default=0) + 1):
        with suppress(FileExistsError):
            _file(number).touch(exist_ok=False)
            replace(run, number=number).write()
            return


def _file(number: int) -> Path:
    return SAVED_RUNS / f"{number}.json"


def _folder_name(results: Path) -> str:
    """Return a folder's path from the project, which stays true if the project is moved."""
    folder, here = results.absolute(), Path.cwd()
    return str(folder.relative_to(here) if folder.is_relative_to(here) else folder)
