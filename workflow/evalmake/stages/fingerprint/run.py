"""Take one model's fingerprint."""

from pathlib import Path

from evalmake.config.lock import check_locked
from evalmake.models.card import card_license
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import choose_folders, fingerprint
from evalmake.models.locate import Located, Place
from evalmake.models.served import describe_served
from evalmake.stages.fingerprint.spec import Fingerprint, FingerprintSpec
from evalmake.stages.workspace import Workspace
from evalmake.system.imports import hide_modules


def run(spec: FingerprintSpec, work: Workspace) -> Fingerprint:
    if spec.located:
        hide_modules("torch", "sklearn", "scipy")  # transformers reads a config without them.
        folders, absent = _folders(spec, spec.located, work), None
        if spec.locked and spec.without_weights:
            absent = {k: v for k, v in spec.locked.items() if k in ("weights", "adapter")}
        model = fingerprint(spec.model, folders, spec.deterministic, spec.gpu_memory_gb, absent)
        license = card_license(Path(folders.adapter or folders.weights))
    else:
        model, license = describe_served(spec.model), None
    check_locked(spec.locked, model.parts)
    return Fingerprint(model, spec.located, license)


def _folders(spec: FingerprintSpec, located: Located, work: Workspace) -> Folders:
    def folder(place: Place) -> Path:
        return work.read(spec.downloads[place.download]).path if place.commit else Path(place.path)

    adapter = folder(located.adapter) if located.adapter else None
    return choose_folders(folder(located.weights), adapter, [*map(folder, located.tokenizers)])
