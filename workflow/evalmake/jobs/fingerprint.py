"""Describe one model."""

from pathlib import Path
from typing import Any

from evalmake.config.models import Weights
from evalmake.errors import EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.models.card import card_license
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import choose_folders, fingerprint
from evalmake.models.locate import Place
from evalmake.models.served import describe_served
from evalmake.receipts import Receipt, require
from evalmake.stages.lock.checks import check_locked


def run(spec: Spec) -> Receipt:
    wanted = spec.wanted
    if "error" in wanted:
        raise EvalmakeError(wanted["error"])
    settings, locked, stated = Weights.model_validate(wanted["model"]), wanted["locked"], None
    if settings.served:
        model = describe_served(settings)
    else:
        folders, absent = _folders(spec), None
        if locked and wanted["without_weights"]:
            absent = {part: locked[part] for part in ("weights", "adapter") if part in locked}
        memory_gb = wanted["gpu_memory_gb"]
        model = fingerprint(settings, folders, wanted["deterministic"], memory_gb, absent)
        stated = card_license(Path(folders.adapter or folders.weights))
    check_locked(locked, model.parts)
    return {"model": model.to_json(), "located": wanted.get("located"), "license": stated}


def _folders(spec: Spec) -> Folders:
    def folder(values: dict[str, Any]) -> Path:
        place = Place(**values)
        if not place.commit:
            return Path(place.path)
        return Path(require(spec.layout.receipt("fetch_model", place.download))["folder"])

    located = spec.wanted["located"]
    adapter = folder(located["adapter"]) if located["adapter"] else None
    return choose_folders(
        folder(located["weights"]), adapter, [*map(folder, located["tokenizers"])]
    )
