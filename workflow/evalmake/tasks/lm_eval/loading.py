"""Load lm-eval's tasks as its command line would, but on data and in a sandbox of ours."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from traceback import walk_tb
from typing import Any
from unittest.mock import patch

import datasets
import numpy as np

from evalmake.config.sources import Source
from evalmake.errors import EvalmakeError
from evalmake.system.loaded_code import imported_files
from evalmake.system.plugins import editable_modules
from evalmake.system.user_code import describe
from evalmake.tasks.lm_eval import catalog, compat
from evalmake.tasks.lm_eval.data import Datasets, LocalSplits, SavedDatasets
from evalmake.tasks.lm_eval.declaration import Loading

# The sandbox belongs to the scorers, which stand above the sources of tasks.
_CONFINEMENT = "evalmake.scorers.lm_eval.confinement:Confinement"


@dataclass(frozen=True, slots=True)
class Loaded:
    name: str  # of the task, group or tag
    tasks: dict[str, Any]
    groups: dict[str, Any]
    selection: catalog.Selection
    modules_before: set[Path]

    @property
    def is_one_task(self) -> bool:
        return not self.groups and len(self.tasks) == 1

    def own_files(self) -> list[Path]:
        """Return the user's YAML files, and the code of theirs that has run so far."""
        yaml_files = self.selection.own_files
        code = set(editable_modules()) - self.modules_before if yaml_files else ()
        files = {file.resolve() for file in (*yaml_files, *code)}
        return sorted(file for file in files if not file.is_relative_to(catalog.tasks_folder()))

    def files(self) -> list[Path]:
        """Return those files, and lm-eval's own for these tasks, which people edit in place."""
        code = (Path(name).resolve() for name in imported_files() if "tasks" in name)
        its_code = [file for file in code if file.is_relative_to(catalog.tasks_folder())]
        return sorted({*self.own_files(), *self.selection.yaml_files(), *its_code})


def data_of(loading: Loading, downloads: Path | None) -> Datasets:
    """Return the config's `splits` if it has any, and else the datasets that were downloaded."""
    if loading.splits:
        return LocalSplits({name: Source(**source) for name, source in loading.splits.items()})
    assert downloads
    return SavedDatasets(downloads)


def load(loading: Loading, data: Datasets) -> Loaded:
    """Return the tasks, whose scoring functions run a model's code only in the sandbox."""
    selection = catalog.select(loading.named)
    confinement = resolve_name(_CONFINEMENT)(loading.allow_code_execution)
    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    compat.set_up()
    before = set(editable_modules())
    seed_generators()
    # The bytecode cache would miss an edit of the user's code in the same second.
    uncached = sys.dont_write_bytecode or bool(selection.own_files)
    with (
        patch("datasets.load_dataset", data),
        patch("sys.dont_write_bytecode", uncached),
        confinement.while_loading(),
    ):
        found = compat.load(selection, loading.metadata)
    if not found["tasks"]:
        raise EvalmakeError(f"lm-eval's {loading.named} contains no task")
    for name, task in found["tasks"].items():
        if getattr(task, "MULTIMODAL", False):
            raise EvalmakeError(f"{name} needs images or audio. evalmake sends text")
        confinement.confine(name, task)
    return Loaded(selection.name, found["tasks"], found["groups"], selection, before)


def seed_generators() -> None:
    """Seed Python's and NumPy's generators as lm-eval does, and langdetect, which it does not."""
    random.seed(0)
    np.random.seed(1234)
    if langdetect := sys.modules.get("langdetect"):
        langdetect.DetectorFactory.seed = 0


@contextmanager
def explaining(named: str, data: Datasets | None = None) -> Iterator[None]:
    """Turn an error of a task's into a message that names the cause."""
    try:
        yield
    except EvalmakeError:
        raise
    except (Exception, SystemExit) as error:
        raise EvalmakeError(f"lm-eval's {named} {_cause(error, data)}") from error


def _cause(error: Exception | SystemExit, data: Datasets | None) -> str:
    said = " ".join(str(error).replace("*", "").split())
    if isinstance(error, SystemExit):
        return f"ended the program: {said}"
    if isinstance(error, ImportError):
        cause = error.__cause__ if isinstance(error.__cause__, ImportError) else error
        return f"needs a package that is not installed: {' '.join(str(cause).split())}"
    if type(error) is LookupError and "nltk" in said:
        return f"needs data of NLTK's that could not be downloaded: {said:.160}"
    if data and data.lacking and isinstance(error, IndexError | AssertionError):
        # The examples' split is opened first, and found empty only when one is drawn.
        split = data.lacking[0 if isinstance(error, AssertionError) else -1]
        return f"reads the split '{split}'. Give a file for it in `splits`"
    # lm-eval's methods are named after the keys of a task's YAML that they carry out.
    methods = [frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)]
    key = next((f" in `{name}`" for name in reversed(methods) if name.startswith("doc_to_")), "")
    return f"failed{key}: {' '.join(describe(error).split())}"
