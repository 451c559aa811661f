"""What decides a model's fingerprint."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.models import Model, Weights
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.models.contents import Folders
from evalmake.models.files import counted_files
from evalmake.models.locate import Located, locate
from evalmake.models.resolved import ResolvedModel
from evalmake.models.revisions import expand_revisions
from evalmake.models.sweeps.checkpoints import Checkpoint, checkpoints_of
from evalmake.stages.fetch.spec import Downloaded, add_model_download
from evalmake.stages.steps import Graph, Input, Stage
from evalmake.system.file_hashes import signature


@dataclass(frozen=True, slots=True)
class FingerprintSpec:
    model: Weights
    locked: dict[str, Any] | None  # the parts of its identity, in a run from a lock
    # A served model has none of the rest.
    located: Located | None = None
    downloads: dict[str, Input[Downloaded]] = field(default_factory=dict)  # by `Place.download`
    local_files: list[str] = field(default_factory=list)  # each folder's signature
    deterministic: bool = False
    gpu_memory_gb: float | None = None
    without_weights: bool = False  # in an export
    checkpoint: Checkpoint | None = None  # if it is a sweep's


@dataclass(frozen=True, slots=True)
class Fingerprint:
    model: ResolvedModel
    located: Located | None
    license: str | None  # as its card states it
    checkpoint: Checkpoint | None = None  # if it is a sweep's
    stand_in: Folders | None = None  # with all but its weights, which outlive its deletion

    def for_prompts(self) -> ResolvedModel:
        """Return the model to load a tokenizer from."""
        if not self.stand_in:
            return self.model
        return replace(self.model, folders=self.stand_in, signature=self.stand_in.signature())

    def lacks_weights(self) -> bool:
        """Return whether it is a checkpoint whose weights have been deleted by now."""
        return bool(self.checkpoint and self.checkpoint.lacks_weights())

    def is_deleted(self) -> bool:
        return bool(self.checkpoint and self.checkpoint.is_deleted())


FINGERPRINT = Stage(
    "fingerprint", FingerprintSpec, Fingerprint, "evalmake.stages.fingerprint.run:run"
)


def add_fingerprints(
    graph: Graph,
    experiment: Experiment,
    name: str,
    model: Model,
    pins: Pins,
    skipped: Callable[[str], None],
) -> list[Input[Fingerprint]]:
    """Add a step for each checkpoint of a model. `skipped` is told of those left out of a sweep."""
    if model.served:
        spec = FingerprintSpec(_weights(model, model.path), _locked(experiment, name))
        return [graph.add(FINGERPRINT, (name,), spec)]
    try:
        checkpoints = [
            (own, one, checkpoint)
            for called, one in expand_revisions(name, model, pins).items()
            for own, checkpoint in checkpoints_of(called, one.path or "", skipped).items()
        ]
    except EvalmakeError as error:
        return [graph.add_failed(FINGERPRINT, (name,), str(error))]
    added = []
    for own, one, checkpoint in checkpoints:
        try:
            spec = _spec(graph, experiment, own, one, checkpoint, pins)
            added.append(graph.add(FINGERPRINT, (own,), spec))
        except (EvalmakeError, OSError) as error:
            if checkpoint and not checkpoint.is_stand_in and checkpoint.lacks_weights():
                # It was deleted a moment ago, so look again.
                return add_fingerprints(graph, experiment, name, model, pins, skipped)
            added.append(graph.add_failed(FINGERPRINT, (own,), str(error)))
    return added


def _spec(
    graph: Graph,
    experiment: Experiment,
    name: str,
    model: Model,
    checkpoint: Checkpoint | None,
    pins: Pins,
) -> FingerprintSpec:
    path = checkpoint.path if checkpoint else model.path or ""
    located = locate(model, checkpoint.folder if checkpoint else path, experiment.models, pins)
    if model.dummy_weights:
        light = {located.weights: replace(located.weights, with_weights=False)}
        tokenizers = tuple(light.get(place, place) for place in located.tokenizers)
        located = replace(located, weights=light[located.weights], tokenizers=tokenizers)
    places = list(dict.fromkeys(located.places))
    return FingerprintSpec(
        model=_weights(model, path),
        locked=_locked(experiment, name),
        located=located,
        downloads={p.download: add_model_download(graph, p) for p in places if p.commit},
        local_files=[signature(counted_files(Path(p.path))) for p in places if not p.commit],
        deterministic=experiment.deterministic,
        gpu_memory_gb=experiment.gpu_memory_gb if model.gpus == "auto" else None,
        without_weights=bool(experiment.lock and experiment.lock.without_weights),
        checkpoint=None if model.dummy_weights else checkpoint,
    )


def _weights(model: Model, path: str | None) -> Weights:
    values = model.model_dump(include=set(Weights.model_fields))
    return Weights.model_validate(values | {"engine": model.engine_name, "path": path})


def _locked(experiment: Experiment, name: str) -> dict[str, Any] | None:
    return experiment.lock.models.get(name) if experiment.lock else None
