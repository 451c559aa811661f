"""Take one model's fingerprint."""

from collections.abc import Mapping
from pathlib import Path

from evalmake.config.lock import check_locked
from evalmake.models.card import card_license
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import choose_folders, fingerprint
from evalmake.models.locate import Located, Place
from evalmake.models.served import describe_served
from evalmake.models.sweeps.memory import note_of
from evalmake.stages.fingerprint.deleted import fingerprint_checkpoint
from evalmake.stages.fingerprint.spec import Fingerprint, FingerprintSpec
from evalmake.stages.workspace import Workspace
from evalmake.system.imports import hide_modules


def run(spec: FingerprintSpec, work: Workspace) -> Fingerprint:
    found = _found(spec, work)
    check_locked(spec.locked, found.model.parts)
    return found


def _found(spec: FingerprintSpec, work: Workspace) -> Fingerprint:
    if not spec.located:
        return Fingerprint(describe_served(spec.model), None, None)
    hide_modules("torch", "sklearn", "scipy")  # transformers reads a config without them.

    def take(located: Located, absent: Mapping[str, str]) -> Fingerprint:
        folders = _folders(spec, located, work)
        if spec.locked and spec.without_weights:
            absent = {k: v for k, v in spec.locked.items() if k in ("weights", "adapter")}
        model = fingerprint(spec.model, folders, spec.deterministic, spec.gpu_memory_gb, absent)
        return Fingerprint(model, located, card_license(Path(folders.adapter or folders.weights)))

    if not spec.checkpoint:
        return take(spec.located, {})
    found = fingerprint_checkpoint(spec.checkpoint, spec.located, take)
    work.watch([note_of(spec.checkpoint.path)])
    if found.stand_in:
        work.watch([Path(found.stand_in.adapter or found.stand_in.weights)])
    return found


def _folders(spec: FingerprintSpec, located: Located, work: Workspace) -> Folders:
    def folder(place: Place) -> Path:
        return work.read(spec.downloads[place.download]).path if place.commit else Path(place.path)

    adapter = folder(located.adapter) if located.adapter else None
    return choose_folders(folder(located.weights), adapter, [*map(folder, located.tokenizers)])
