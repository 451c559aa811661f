"""Take the fingerprint of a sweep's checkpoint, which may be deleted before, during or after it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from evalmake.errors import EvalmakeError, Unavailable
from evalmake.models import files
from evalmake.models.contents import Folders
from evalmake.models.locate import Located, Place
from evalmake.models.sweeps import memory
from evalmake.models.sweeps.checkpoints import BEFORE_ITS_TURN, Checkpoint
from evalmake.stages.fingerprint.spec import Fingerprint

# It is given the places of the files, and the digests of any weights that are not there.
Take = Callable[[Located, Mapping[str, str]], Fingerprint]


def fingerprint_checkpoint(checkpoint: Checkpoint, located: Located, take: Take) -> Fingerprint:
    """Hash a checkpoint and remember it or, if it is gone, recall it."""
    own = (located.adapter or located.weights).path
    if not checkpoint.is_stand_in:
        try:
            found = _remembered(checkpoint, take(located, {}))
        except (EvalmakeError, OSError):
            if not checkpoint.lacks_weights():
                raise
        else:
            return replace(found, located=_moved(located, own, checkpoint.path))
    known = memory.recall(checkpoint.path)
    if not (known and known.digests and known.marks == checkpoint.known.marks):
        memory.note_missed(checkpoint.path, checkpoint.known)
        raise Unavailable(f"the checkpoint was {BEFORE_ITS_TURN}")
    found = take(_moved(located, own, known.stand_in), known.digests)
    gone = Checkpoint(checkpoint.path, known.stand_in, known)
    return replace(found, located=_moved(located, own, checkpoint.path), checkpoint=gone)


def _remembered(checkpoint: Checkpoint, found: Fingerprint) -> Fingerprint:
    model, folder = found.model, Path(checkpoint.folder)
    own = model.folders.adapter or model.folders.weights
    part = "adapter" if model.folders.adapter else "weights"
    # A Trainer may keep the tokenizer one folder up, where its stand-in would not find it.
    is_above = Path(model.folders.tokenizer) == folder.parent
    stand_in = memory.keep_small_files(
        Path(own), files.tokenizer_files(folder.parent) if is_above else []
    )
    model.check_unchanged(model.signature)
    memory.remember(checkpoint.path, folder, checkpoint.known, {part: model.parts[part]}, stand_in)
    moved = {k: str(stand_in) if path == own else path for k, path in asdict(model.folders).items()}
    return replace(found, checkpoint=checkpoint, stand_in=Folders(**moved))


def _moved(located: Located, old: str, new: str) -> Located:
    def moved(place: Place) -> Place:
        return replace(place, path=new) if place.path == old else place

    adapter = located.adapter and moved(located.adapter)
    return Located(moved(located.weights), adapter, tuple(map(moved, located.tokenizers)))
