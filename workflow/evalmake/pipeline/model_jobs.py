"""The jobs that depend on a model alone: fetching it, and taking its fingerprint."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.models import Model, Weights
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.models.files import counted_files
from evalmake.models.locate import Place, expand_sweep, locate
from evalmake.pipeline.job import Job
from evalmake.system.file_hashes import signature
from evalmake.system.layout import Layout

_HUB_CACHE = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "HOME")


def fingerprint_jobs(
    layout: Layout,
    experiment: Experiment,
    name: str,
    model: Model,
    pins: Pins,
    notice: Callable[[str], None],
) -> Iterator[Job]:
    """A job for each checkpoint. One that cannot be found gets a job that says so."""
    if model.served:
        wanted = {"model": _settings(model), "locked": _locked(experiment, name)}
        yield Job(layout, "fingerprint", (name,), wanted)
        return
    try:
        checkpoints = expand_sweep(name, model.path or "", notice)
    except EvalmakeError as error:
        yield Job(layout, "fingerprint", (name,), {"error": str(error)})
        return
    for member, path in checkpoints.items():
        try:
            yield _fingerprint_job(layout, experiment, member, model, path, pins)
        except (EvalmakeError, OSError) as error:
            yield Job(layout, "fingerprint", (member,), {"error": str(error)})


def _fingerprint_job(
    layout: Layout, experiment: Experiment, name: str, model: Model, path: str, pins: Pins
) -> Job:
    located = locate(model, path, experiment.models, pins)
    if model.dummy_weights:
        light = {located.weights: replace(located.weights, with_weights=False)}
        tokenizers = tuple(light.get(place, place) for place in located.tokenizers)
        located = replace(located, weights=light[located.weights], tokenizers=tokenizers)
    places = list(dict.fromkeys(located.places))
    wanted = {
        "model": _settings(model) | {"path": path},
        "gpu_memory_gb": experiment.gpu_memory_gb if model.gpus == "auto" else None,
        "locked": _locked(experiment, name),
        "without_weights": bool(experiment.lock and experiment.lock.without_weights),
        "deterministic": experiment.deterministic,
        "located": asdict(located),
        "files": [signature(counted_files(Path(p.path))) for p in places if not p.commit],
    }
    downloads = [_fetch_job(layout, place) for place in places if place.commit]
    return Job(layout, "fingerprint", (name,), wanted, downloads)


def _settings(model: Model) -> dict[str, Any]:
    return model.model_dump(include=set(Weights.model_fields)) | {"engine": model.engine_name}


def _locked(experiment: Experiment, name: str) -> dict[str, Any] | None:
    return experiment.lock.models.get(name) if experiment.lock else None


def _fetch_job(layout: Layout, place: Place) -> Job:
    cache = [os.environ.get(variable) for variable in _HUB_CACHE]
    return Job(layout, "fetch_model", (place.download,), asdict(place) | {"cache": cache})
