"""`evalmake.evaluate`."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from evalmake.api.in_memory import Snapshot, is_in_memory
from evalmake.api.launch import environment, prepare, run_quietly
from evalmake.api.results import Results, load_results
from evalmake.api.selection import Entry, Selection
from evalmake.config.experiment import Experiment
from evalmake.config.models import Model
from evalmake.errors import ConfigError, EvalmakeError

PathLike = str | os.PathLike[str]


def evaluate(
    models: Any = None,
    tasks: Any = None,
    *,
    config: PathLike | Sequence[PathLike] | None = None,
    limit: int | None = None,
    output: PathLike | None = None,
    profile: str | None = None,
    tokenizer: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> Results:
    """Run models on tasks as `evalmake run` does, and return the results as DataFrames.

    `models` and `tasks` are each a name, a list of names, or a mapping as in the config. None
    stands for all of the config's. A model may also be a transformers or PEFT model in memory.
    Other keywords are top-level keys of the config, or keys for every model, such as `engine`.
    """
    with ExitStack() as stack:
        entries = [_on_disk(entry, tokenizer, stack) for entry in _model_entries(models)]
        if tokenizer is not None and not is_in_memory(tokenizer):
            settings["tokenizer"] = tokenizer
        selection = selection_of(entries, tasks, config, limit, settings)
        launch = prepare(selection, Path(output) if output else None)
        command = launch.command(profile)
        if not verbose:
            run_quietly(command, launch.layout.log("evaluate", "snakemake"))
        elif subprocess.call(command, env=environment()):
            raise EvalmakeError("the run failed. Its output says why")
    return load_results(launch.layout.results)


def selection_of(
    models: Sequence[Entry],
    tasks: Any,
    config: PathLike | Sequence[PathLike] | None,
    limit: int | None,
    settings: Mapping[str, Any],
) -> Selection:
    """Return what a Python caller's arguments select."""
    of_models = Model.model_fields.keys() - Experiment.model_fields.keys()
    dotted = [(f"models.*.{k}" if k in of_models else k, value) for k, value in settings.items()]
    files = [Path(file) for file in _listed(config, "config")]
    named = [entry for each in _listed(tasks, "tasks") for entry in _entries(each, "task")]
    return Selection(files, models, named, limit, dotted)


def _listed(value: Any, name: str) -> list[Any]:
    if isinstance(value, list | tuple | dict) and not value:
        raise ConfigError(f"`{name}` is empty. Name one, or leave it out to use the config's")
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def _entries(value: Any, kind: str) -> list[Entry]:
    if isinstance(value, Mapping):
        return list(value.items())
    if not isinstance(value, str | os.PathLike):
        raise ConfigError(f"a {kind} is a name, a path or a mapping, but got {value!r:.80}")
    return [os.fspath(value)]


def _model_entries(models: Any) -> Iterator[Entry]:
    """Yield each model. One that has no name is called `model`, or `model_2` and so on."""
    for number, model in enumerate(_listed(models, "models"), 1):
        if is_in_memory(model) or (isinstance(model, Mapping) and "path" in model):
            yield "model" if number == 1 else f"model_{number}", model
        else:
            yield from _entries(model, "model")


def _on_disk(entry: Entry, tokenizer: Any, stack: ExitStack) -> Entry:
    """Return a model's entry, with folders in place of what is in memory."""
    if isinstance(entry, str):
        if is_in_memory(tokenizer):
            raise ConfigError(f"to give {entry} a tokenizer in memory, write it as a mapping")
        return entry
    name, model = entry
    values = dict(model) if isinstance(model, Mapping) else {"path": model}
    if tokenizer is not None:
        values.setdefault("tokenizer", tokenizer)
    return name, stack.enter_context(closing(Snapshot(values))).entry
