"""The job that writes the lock."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalmake.config.experiment import template_file
from evalmake.config.loading import Config
from evalmake.config.section import Section
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.pipeline.job import Job
from evalmake.system.layout import Layout


def lock_job(
    layout: Layout, config: Config, entries: Mapping[str, str], scores: Sequence[Job], pins: Pins
) -> Job:
    """The config as far as it can be resolved before any job has run. Sweeps are expanded."""
    experiment = config.experiment
    values = {name: getattr(experiment, name) for name in ("seed", "deterministic", "salt")}
    values |= experiment.model_dump(mode="json", exclude_unset=True, exclude={"lock", "judges"})
    values["models"] = {name: _given(experiment.models[entry]) for name, entry in entries.items()}
    scorers = [scorer for task in experiment.tasks.values() for scorer in task.scorer]
    if judges := sorted({s.options["model"] for s in scorers if s.name == "judge"}):
        values["judges"] = {name: _given(experiment.judge(name)) for name in judges}
    for name, task in experiment.tasks.items():
        # With `extends: null`, a later edit of a task file changes nothing.
        own = values["tasks"][name] = _given(task)
        own["extends"] = None
        for key, source in task.sources().items():
            if source.hub:
                try:
                    commit = pins.get("dataset", source.hub, source.revision).commit
                except EvalmakeError:  # Its cells fail, and so no lock is written.
                    continue
                (own if key == "data" else own["fewshot"])["data"]["revision"] = commit
    origin = Path(config.places.get(("lock",), "").rpartition(", line")[0])
    wanted = {
        "config": values,
        "earlier": experiment.lock and experiment.lock.model_dump(),
        "is_config": origin.resolve() == layout.lock.resolve(),
        "code": {name: task.functions() for name, task in experiment.tasks.items()},
    }
    return Job(layout, "lock", (), wanted, scores)


def _given(section: Section) -> dict[str, Any]:
    values = section.model_dump(mode="json", exclude_unset=True)
    if file := template_file(values.get("chat_template")):
        values["chat_template"] = Path(file).read_text(encoding="utf-8")
    return values
