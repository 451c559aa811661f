"""Write the lock. If the run was made from one, say whether it is reproduced."""

import hashlib
import platform
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalmake import __version__
from evalmake.config.lock import LOCK_VERSION
from evalmake.config.section import is_among
from evalmake.config.selection import LAST, Select
from evalmake.config.yaml_file import write_yaml
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.lock.differences import differences
from evalmake.stages.lock.spec import Locked, LockSpec
from evalmake.stages.made import CellResults
from evalmake.stages.score.spec import RETURNED
from evalmake.stages.workspace import Results, Workspace
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.layout import JUDGE
from evalmake.system.plugins import versions
from evalmake.system.tables import read_columns
from evalmake.system.user_code import CodeFile, code_hashes

_HEADING = "The config with everything resolved and pinned. Run it with `--configfile`."
_LIBRARIES = (
    *("snakemake", "transformers", "tokenizers", "torch", "peft", "vllm"),
    *("jinja2", "numpy", "scipy"),
)


def run(spec: LockSpec, work: Workspace) -> Locked:
    arrow_without_pandas()
    now, verdict = _completed(spec, work), ""
    if spec.earlier and (found := differences(spec.earlier.model_dump(), now["lock"])):
        verdict = "\n  ".join(["This run DIFFERS from its lock:", *found])
    elif spec.earlier:
        verdict = "This run reproduces its lock: every response and score."
    if not spec.is_config:
        write_yaml(work.layout.lock, now, _HEADING)
    work.watch([work.layout.lock])
    return Locked(verdict)


def code_of_task(spec: LockSpec, task: str, results: Results) -> list[CodeFile]:
    """Return the user's files that ran to prepare a task, or to score any model on it."""
    steps = [spec.made.tasks[task], *(c.scores for c in spec.made.cells if c.task == task)]
    steps = list(filter(results.is_available, steps))
    return list(dict.fromkeys(file for step in steps for file in results.receipt_of(step).code))


def _completed(spec: LockSpec, work: Workspace) -> dict[str, Any]:
    """Return the config with what the jobs found: commits, hashes and digests."""
    config, identities = deepcopy(spec.config), {}
    available = [cell for cell in spec.made.cells if work.results.is_available(cell.scores)]
    _leave_out(config, spec.made.cells, available)
    for section, suffix in (("models", ""), ("judges", JUDGE)):
        for name, model in config.get(section, {}).items():
            if "responses" not in model:
                found = work.read(spec.made.models[name + suffix])
                model |= _pinned(model, found)
                identities[name + suffix] = found.model.parts
    tasks = {
        task: work.read(prepared).hashes
        | code_hashes(spec.functions[task], code_of_task(spec, task, work.results))
        for task, prepared in spec.made.tasks.items()
    }
    cells: dict[str, dict[str, Any]] = {name: {} for name in config["models"]}
    for cell in available:
        cells[cell.model][cell.task] = _cell(cell, work)
    libraries = {"evalmake": __version__, "python": platform.python_version()}
    libraries |= versions([*_LIBRARIES, *spec.libraries])
    lock = {"version": LOCK_VERSION, "libraries": libraries, "models": identities}
    return config | {"lock": lock | {"tasks": tasks, "cells": cells}}


def _leave_out(config: dict[str, Any], cells: list[CellResults], kept: list[CellResults]) -> None:
    """Take out the cells that deleted checkpoints can no longer give."""
    for name in {cell.model for cell in set(cells) - set(kept)}:
        model = config["models"][name]
        model["tasks"] = [cell.task for cell in kept if cell.model == name]
        if model.get("select") and not _is_validated(model, config.get("report", {})):
            del model["select"]
        if not model["tasks"]:
            del config["models"][name]
            if config.get("baseline") == name:
                del config["baseline"]


def _is_validated(model: Mapping[str, Any], report: Mapping[str, Any]) -> bool:
    """Return whether a model's `tasks` have all that its `select` goes by."""
    by = Select.model_validate(model["select"]).by
    needed = [] if by == LAST else report.get("averages", {}).get(by, [by])
    return all(any(is_among(task, [name]) for task in model["tasks"]) for name in needed)


def _pinned(model: Mapping[str, Any], found: Fingerprint) -> dict[str, Any]:
    if not (located := found.located):
        return {}
    weights, adapter, tokenizers = located.weights, located.adapter, located.tokenizers
    places = {
        ("path", "revision"): adapter or weights,
        ("base", "base_revision"): weights if adapter else next(iter(tokenizers[1:]), None),
        ("tokenizer", "tokenizer_revision"): tokenizers[0] if model.get("tokenizer") else None,
    }
    pinned = {"engine": found.model.engine, "dtype": found.model.dtype}
    for (path, revision), place in places.items():
        if place:
            pinned |= {path: place.path} | ({revision: place.commit} if place.commit else {})
    return pinned


def _cell(cell: CellResults, work: Workspace) -> dict[str, Any]:
    work.read(cell.scores)
    collected = work.read(cell.responses)
    digests = {"records": collected.records_digest, "scores": _scores_digest(cell.scores.table)}
    if not (rendered := collected.rendered):
        return digests
    return {"decoding": rendered.decoding, "requests": rendered.requests_digest} | digests


def _scores_digest(values: Path) -> str:
    """Return a hash of every item's value in every metric, to nine places.

    Further keys of a user's scorer are left out: they may be such things as timings.
    """
    hasher, table = hashlib.sha256(), read_columns(values)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.float64() and not name.startswith(RETURNED):
            hasher.update(name.encode() + (np.round(column.to_numpy(), 9) + 0.0).tobytes())
    return hasher.hexdigest()
