"""A folder from which the tables are rebuilt with no GPU, no weights and no network."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from evalmake.config.sources import READING
from evalmake.config.yaml_file import read_yaml, write_yaml
from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.sweeps.checkpoints import recorded_step
from evalmake.models.sweeps.memory import TRAINER_STATE
from evalmake.stages.lock.run import code_of_task
from evalmake.stages.lock.spec import LockSpec
from evalmake.stages.render.spec import Rendered
from evalmake.stages.steps import Input
from evalmake.stages.workspace import Results
from evalmake.store.conversations import keys_used
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import read_keys
from evalmake.system.atomic import write_json
from evalmake.system.layout import JUDGE
from evalmake.system.user_code import CodeFile, files_of, function_file

_HEADING = "The lock, pointed at the files of this folder. It generates nothing."


class Export:
    def __init__(self, lock: LockSpec, results: Results, folder: Path) -> None:
        self._lock, self._results, self._folder = lock, results, folder
        self._layout = results.layout

    def write(self, store: Store, cells: Iterable[Input[Rendered]]) -> int:
        """`cells` are those that were read from the store. Return the number of their records."""
        config = read_yaml(self._layout.lock).values
        for section, suffix in (("models", ""), ("judges", JUDGE)):
            for name, model in config.get(section, {}).items():
                self._pack_model(name + suffix, model, config["tasks"])
        for name, task in config["tasks"].items():
            self._pack_task(name, task)
        for key in ("pathvars", "loadtests"):
            config.pop(key, None)
        config |= {"store": "store", "cache_only": True}
        config["lock"]["without_weights"] = True
        write_yaml(self._folder / "config" / "config.yaml", config, _HEADING)
        shutil.copyfile(self._layout.lock, self._folder / "lock.yaml")
        return self._pack_records(store, cells)

    def _pack_model(self, name: str, model: dict[str, Any], tasks: Iterable[str]) -> None:
        if "responses" in model:
            suffixes = "".join(Path(model["responses"]).suffixes[-2:])
            packed = f"responses/{name}/{{task}}{suffixes.replace('{task}', '')}"
            for task in model.get("tasks") or tasks:
                self._copy(
                    model["responses"].replace("{task}", task), packed.replace("{task}", task)
                )
            model["responses"] = packed
            return
        found = self._results.read(self._lock.made.models[name])
        if not found.located:  # A server's identity is what the config declares.
            return
        folders, home = asdict(found.model.folders), f"models/{name}"
        for part, source in ((part, Path(path)) for part, path in folders.items() if path):
            heavy = {*files.weight_files(source), *files.weight_index(source)}
            tokenizer = set(files.tokenizer_files(source))
            for file in set(files.counted_files(source)) - heavy:
                if part == "tokenizer" or file not in tokenizer:
                    self._copy(file, f"{home}/{part}/{file.relative_to(source)}")
        if (step := recorded_step(model["path"])) is not None:  # for the training curves
            own = "adapter" if folders["adapter"] else "weights"
            write_json(self._folder / home / own / TRAINER_STATE, {"global_step": step})
        for key in ("revision", "base", "base_revision", "tokenizer_revision"):
            model.pop(key, None)
        model |= {"path": f"{home}/weights", "tokenizer": f"{home}/tokenizer"}
        if folders["adapter"]:
            model |= {"path": f"{home}/adapter", "base": f"{home}/weights"}
        if stated := model.get("license") or found.license:
            model["license"] = stated

    def _pack_task(self, name: str, task: dict[str, Any]) -> None:
        prepared, home = self._results.read(self._lock.made.tasks[name]), f"data/{name}"
        for key, file in prepared.files.items():
            section, _, last = key.partition(".")
            holder, last = (task[section], last) if last else (task, key)
            reading = {k: v for k, v in holder[last].items() if k in READING}
            holder[last] = {"file": self._copy(file, f"{home}/{key}/{Path(file).name}")} | reading
        for key, own in prepared.own_files.items():  # They find each other by relative paths.
            root = os.path.commonpath([file.parent for file in own])
            packed_as = {f: self._copy(f, f"{home}/{key}/{f.relative_to(root)}") for f in own}
            task[key] = packed_as.get(Path(task[key]).expanduser().resolve(), task[key])
        if prepared.references and self._reference_files(name):
            task["references"] = f"{home}/references"
            for file in self._reference_files(name):
                self._copy(file, f"{task['references']}/{file.name}")
        code = code_of_task(self._lock, name, self._results)
        for key, reference in self._lock.functions[name].items():
            packed = self._pack_code(reference, files_of(reference, code), f"{home}/code/{key}")
            if key == "transform":
                task[key] = packed
            elif key == "environment":
                task[key]["name"] = packed
            else:
                task["scorer"][int(key.removeprefix("scorer."))]["name"] = packed

    def _reference_files(self, task: str) -> list[Path]:
        step = self._lock.made.tasks[task]
        handed_on = map(Path, self._results.receipt_of(step).handed_on)
        return [file for file in handed_on if file != step.table]

    def _pack_code(self, reference: str, code: Iterable[CodeFile], home: str) -> str:
        """Copy a function's file with those that it imports, and return its new name."""
        for file in code:
            path = Path(file.path)
            if path.is_relative_to(file.folder):
                self._copy(path, f"{home}/{path.relative_to(file.folder)}")
            # Wherever it was found, it is found beside the function by its name.
            named = Path(home, *file.module.split("."))
            if file.is_imported and path.name == "__init__.py":
                self._copy(path, f"{named}/__init__.py")
            elif file.is_imported:
                self._copy(path, f"{named}.py")
        return f"{home}/{function_file(reference).resolve().name}:{reference.rpartition(':')[2]}"

    def _pack_records(self, store: Store, cells: Iterable[Input[Rendered]]) -> int:
        packed, needed, count = Store(self._folder / "store"), dict[str, list[Any]](), 0
        for cell in cells:
            rendered = self._results.read(cell)
            keys = read_keys(cell.table)
            if rendered.converses:
                keys = keys_used(cell.table, Index(store, rendered.identity))
            needed.setdefault(rendered.identity, []).append(keys)
        for identity, of_cells in needed.items():
            index = Index(store, identity)
            positions = index.find(np.unique(np.concatenate(of_cells)))
            if (positions < 0).any():
                raise EvalmakeError(f"some records are no longer in {store.root}. Run again first")
            packed.admit(identity, store.about(identity))
            with packed.new_segment(identity).open("wb") as segment:
                segment.writelines(b"\n" + line for line in index.lines(positions))
            count += len(positions)
        return count

    def _copy(self, source: str | Path, target: str) -> str:
        (self._folder / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, self._folder / target)
        return target
