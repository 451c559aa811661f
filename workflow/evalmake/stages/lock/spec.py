"""What the lock is made from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalmake.config.experiment import template_file
from evalmake.config.loading import Config
from evalmake.config.lock import Lock
from evalmake.config.section import Section
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.scorers.registry import SCORERS
from evalmake.stages.made import Made
from evalmake.stages.steps import Graph, Stage
from evalmake.tasks.registry import SOURCES


@dataclass(frozen=True, slots=True)
class LockSpec:
    config: dict[str, Any]  # as far as it can be resolved before any job has run
    made: Made
    functions: dict[str, dict[str, str]]  # each task's functions of the user's, by their keys
    libraries: list[str]  # that scorers and sources of tasks declare
    earlier: Lock | None  # that the run was made from
    is_config: bool  # whether the lock's file is the config of this very run


@dataclass(frozen=True, slots=True)
class Locked:
    verdict: str  # on whether the run reproduces the lock that it was made from


LOCK = Stage("lock", LockSpec, Locked, "evalmake.stages.lock.run:run", fails_job=True)


def add_lock(
    graph: Graph, config: Config, entries: Mapping[str, str], made: Made, pins: Pins
) -> None:
    """`entries` has each model, with sweeps expanded, and the name of its entry in the config."""
    experiment = config.experiment
    values = {name: getattr(experiment, name) for name in ("seed", "deterministic", "salt")}
    # `only` has been applied, and whoever runs a lock has trackers and a machine of their own.
    left_out = {"lock", "judges", "only", "trackers", "keep_engine_min"}
    values |= experiment.model_dump(mode="json", exclude_unset=True, exclude=left_out)
    values["models"] = {name: _given(experiment.models[entry]) for name, entry in entries.items()}
    scorers = [scorer for task in experiment.tasks.values() for scorer in task.scorer]
    if judges := sorted({s.judging.model for s in scorers if s.judging}):
        values["judges"] = {name: _given(experiment.judge(name)) for name in judges}
    for name, task in experiment.tasks.items():
        # With `extends: null`, a later edit of a task file changes nothing.
        own = values["tasks"][name] = _given(task)
        own["extends"] = None
        if plan := task.made_by.info.plan:
            with suppress(EvalmakeError):  # Its cells fail, and so no lock is written.
                own |= plan(experiment, name, pins).pinned
        for key, source in task.sources().items():
            if source.hub:
                try:
                    commit = pins.get("dataset", source.hub, source.revision).commit
                except EvalmakeError:  # Its cells fail, and so no lock is written.
                    continue
                (own if key == "data" else own["fewshot"])["data"]["revision"] = commit
    origin = Path(config.places.get(("lock",), "").rpartition(", line")[0])
    is_config = origin.resolve() == graph.layout.lock.resolve()
    functions = {name: task.functions() for name, task in experiment.tasks.items()}
    libraries = SCORERS.libraries(scorer.name for scorer in scorers)
    libraries += SOURCES.libraries(task.made_by.name for task in experiment.tasks.values())
    graph.add(LOCK, (), LockSpec(values, made, functions, libraries, experiment.lock, is_config))


def _given(section: Section) -> dict[str, Any]:
    values = section.model_dump(mode="json", exclude_unset=True)
    if file := template_file(values.get("chat_template")):
        values["chat_template"] = Path(file).read_text(encoding="utf-8")
    return values
