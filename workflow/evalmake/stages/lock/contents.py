"""Complete the lock with what the jobs found: commits, hashes and digests."""

import hashlib
import platform
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalmake import __version__
from evalmake.config.lock import LOCK_VERSION
from evalmake.receipts import Receipt, require
from evalmake.system.file_hashes import hash_files
from evalmake.system.layout import JUDGE, Layout
from evalmake.system.tables import read_columns

_LIBRARIES = (
    *("snakemake", "transformers", "tokenizers", "torch", "peft", "vllm", "jinja2", "numpy"),
    *("scipy", "math-verify", "rouge-score", "sacrebleu", "nltk", "langdetect"),
)


def locked(
    layout: Layout, config: dict[str, Any], code: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    """`code` has each task's files of the user's own functions."""
    config, identities = deepcopy(config), {}
    for section, suffix in (("models", ""), ("judges", JUDGE)):
        for name, model in config.get(section, {}).items():
            if "responses" not in model:
                found = require(layout.receipt("fingerprint", name + suffix))
                model |= _pinned(model, found)
                identities[name + suffix] = found["model"]["parts"]
    tasks = {
        task: require(layout.receipt("prepare", task))["hashes"] | _hashes(code[task])
        for task in config["tasks"]
    }
    cells = {
        name: {task: _cell(layout, name, model, task) for task in tasks}
        for name, model in config["models"].items()
    }
    lock = {"version": LOCK_VERSION, "libraries": _libraries(), "models": identities}
    return config | {"lock": lock | {"tasks": tasks, "cells": cells}}


def _pinned(model: Mapping[str, Any], found: Receipt) -> dict[str, Any]:
    if not (located := found["located"]):
        return {}
    weights, adapter, tokenizers = (located[part] for part in ("weights", "adapter", "tokenizers"))
    places = {
        ("path", "revision"): adapter or weights,
        ("base", "base_revision"): weights if adapter else next(iter(tokenizers[1:]), None),
        ("tokenizer", "tokenizer_revision"): model.get("tokenizer") and tokenizers[0],
    }
    pinned = {key: found["model"][key] for key in ("engine", "dtype")}
    for (path, revision), place in places.items():
        if place:
            pinned |= {path: place["path"]} | (
                {revision: place["commit"]} if place["commit"] else {}
            )
    return pinned


def _cell(layout: Layout, name: str, model: Mapping[str, Any], task: str) -> dict[str, Any]:
    collected = require(layout.receipt("collect", name, task))
    scores = {"scores": _scores_digest(layout.table("score", name, task))}
    if "responses" in model:
        return _hashes({"records": model["responses"].replace("{task}", task)}) | scores
    digests = {"requests": collected["requests_digest"], "records": collected["records_digest"]}
    return {"decoding": collected["decoding"]} | digests | scores


def _scores_digest(values: Path) -> str:
    """Of every item's value in every metric, to nine places."""
    hasher, table = hashlib.sha256(), read_columns(values)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.float64():
            hasher.update(name.encode() + (np.round(column.to_numpy(), 9) + 0.0).tobytes())
    return hasher.hexdigest()


def _hashes(files: Mapping[str, str]) -> dict[str, str]:
    found = hash_files([Path(file) for file in files.values()])
    return {key: found[Path(file)] for key, file in files.items()}


def _libraries() -> dict[str, str]:
    found = {"evalmake": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
