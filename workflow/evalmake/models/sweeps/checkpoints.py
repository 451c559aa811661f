"""The checkpoints of a sweep: those that are there, held, or deleted since they were evaluated."""

import glob
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path

from evalmake.errors import EvalmakeError, some
from evalmake.models import files
from evalmake.models.locate import expand_sweep
from evalmake.models.sweeps.holding import held_checkpoints, is_same
from evalmake.models.sweeps.memory import Remembered, recall, recall_matching, trainer_step
from evalmake.models.sweeps.trainings import of_earlier_trainings, unseen_steps
from evalmake.models.trainers import model_folder
from evalmake.system.file_hashes import is_held

BEFORE_ITS_TURN = "deleted before being evaluated"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A checkpoint that may be deleted at any time."""

    path: str
    folder: str  # where its files are read: there, in a held folder, or in its stand-in
    known: Remembered

    @property
    def is_stand_in(self) -> bool:
        return self.folder == self.known.stand_in

    def lacks_weights(self) -> bool:
        return self.is_stand_in or self.known.has_lost_files(Path(self.folder))

    def is_deleted(self) -> bool:
        return self.is_stand_in or self.known.has_lost_files(Path(self.path))


def is_sweep(path: str) -> bool:
    return bool(glob.has_magic(path)) and not Path(path).is_dir()


def is_whole(checkpoint: Path) -> bool:
    try:
        files.check_whole(model_folder(checkpoint))
    except (EvalmakeError, OSError):
        return False
    return True


def matching_folders(pattern: str) -> list[str]:
    found = map(Path, glob.glob(pattern))  # noqa: PTH207
    return [str(path) for path in found if path.is_dir() and not is_held(path)]


def deleted_checkpoint(path: str) -> Checkpoint | None:
    """Return the checkpoint of some sweep that was evaluated at a path, if it has gone since."""
    known = recall(path)
    if known and known.digests and _is_deleted(path, known):
        return Checkpoint(path, known.stand_in, known)
    return None


def recorded_step(path: str) -> int | None:
    """Return the step that a Trainer recorded in a checkpoint, even one that has gone since."""
    known = recall(path)
    return known.step if known and _is_deleted(path, known) else trainer_step(Path(path))


def checkpoints_of(
    name: str, path: str, notice: Callable[[str], None]
) -> dict[str, Checkpoint | None]:
    """Return a model's checkpoints by name, in step order. One that is no sweep's has None."""
    if not is_sweep(path):
        return {name: deleted_checkpoint(path)}  # A lock names each checkpoint by its path.
    live, seen = _present(path)
    known = recall_matching(path)
    deleted = {p for p in known if p not in live and _is_deleted(p, known[p])}
    earlier = set(of_earlier_trainings(live, known, deleted))
    missed = {each for each in deleted - earlier if not known[each].digests}
    unseen = {each for each in unseen_steps(live, deleted) if Path(each).match(path)}
    ignored = [str(each) for each in map(Path, glob.glob(path)) if is_held(each)]  # noqa: PTH207
    names = expand_sweep(name, path, notice, {*live, *deleted, *unseen, *ignored})

    def tell(paths: Container[str], what: str) -> None:
        if named := [each for each, own in names.items() if own in paths]:
            notice(f"{some(named, 20)}: {what}")

    tell(missed, BEFORE_ITS_TURN)
    tell(unseen, f"{BEFORE_ITS_TURN}, going by `save_steps` in trainer_state.json")
    tell(earlier, "deleted, and left out, since the folder has been trained into again")
    found = {each: Checkpoint(each, str(folder), seen[each]) for each, folder in live.items()}
    for each in deleted - earlier - missed:
        found[each] = Checkpoint(each, known[each].stand_in, known[each])
    if not found:
        raise EvalmakeError(f"every checkpoint that {path} matched was {BEFORE_ITS_TURN}")
    return {each: found[own] for each, own in names.items() if own in found}


def _present(pattern: str) -> tuple[dict[str, Path], dict[str, Remembered]]:
    """Return the folder of each checkpoint whose weights can be read, and what is in it."""
    folders = {path: Path(path) for path in matching_folders(pattern)}
    folders |= {p: held for p, held in held_checkpoints(pattern).items() if is_same(Path(p), held)}
    seen = {}
    for path, folder in folders.items():
        try:
            if is_whole(folder):
                seen[path] = Remembered.of(folder)
        except OSError:  # It is being deleted.
            continue
    return {path: folders[path] for path in seen}, seen


def _is_deleted(path: str, known: Remembered) -> bool:
    return known.has_lost_files(Path(path)) and not is_whole(Path(path))
