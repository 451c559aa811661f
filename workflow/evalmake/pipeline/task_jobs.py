"""The jobs that depend on a task alone: fetching its data, and preparing its items."""

import re
from pathlib import Path
from typing import Any

from evalmake.config.loading import Config
from evalmake.config.sources import Source
from evalmake.config.tasks import ItemSettings
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.pipeline.job import Job
from evalmake.system.digests import digest
from evalmake.system.file_hashes import signature
from evalmake.system.layout import Layout


def prepare_job(layout: Layout, config: Config, name: str, pins: Pins) -> Job:
    """It knows nothing of scorers but one flag, so that changing a scorer prepares nothing."""
    task = config.experiment.tasks[name]
    places = {
        ".".join(key[2:]): at for key, at in config.places.items() if key[:2] == ("tasks", name)
    }
    hints = {
        "places": {"": config.places[()]} | places,
        # What would otherwise fail only after the answers had been generated.
        "templates": {f"scorer.{k}": v for s in task.scorer for k, v in s.templates().items()},
        "runs_code": any(scorer.name == "code" for scorer in task.scorer),
    }
    try:
        downloads = {
            key: _fetch_job(layout, source, pins)
            for key, source in task.sources().items()
            if not source.file
        }
    except EvalmakeError as error:
        return Job(layout, "prepare", (name,), {"error": str(error)}, hints=hints)
    if any(scorer.name == "pfgen" for scorer in task.scorer):
        local = {"pfgen": task.references}
        downloads["references"] = Job(layout, "fetch_data", (f"pfgen-{digest(local)[:8]}",), local)
    files = [source.file for source in task.sources().values()]
    settings = task.model_dump(include=set(ItemSettings.model_fields), exclude_none=True)
    if task.fewshot and task.fewshot.order == "pfgen":  # Its examples are chosen for each trial.
        del settings["fewshot"]
    wanted = {
        "task": settings,
        "locked": lock.tasks.get(name, {}) if (lock := config.experiment.lock) else {},
        "seed": config.experiment.seed if task.shuffle_choices else 0,
        "choices_as_text": task.kind == "likelihood" and not task.scorer[0].options.get("letters"),
        "downloads": {key: job.names[0] for key, job in downloads.items()},
        "files": signature(map(Path, filter(None, [*files, task.functions().get("transform")]))),
    }
    return Job(layout, "prepare", (name,), wanted, list(downloads.values()), hints)


def _fetch_job(layout: Layout, source: Source, pins: Pins) -> Job:
    wanted: dict[str, Any] = {"url": source.url, "sha256": (source.sha256 or "").lower()}
    if source.hub:
        commit = pins.get("dataset", source.hub, source.revision).commit
        wanted = {
            "hub": source.hub,
            "name": source.name or [],
            "split": source.split,
            "commit": commit,
        }
    title = re.sub(r"\W+", "-", (source.hub or source.url or "").rpartition("/")[2])[:40]
    return Job(layout, "fetch_data", (f"{title}-{digest(wanted)[:8]}",), wanted)
