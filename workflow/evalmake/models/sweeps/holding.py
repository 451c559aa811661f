"""Hard links that keep a checkpoint's weights until it has been evaluated. Nothing is copied.

`runs/checkpoint-10` is held as `runs/_held-checkpoint-10`. A Trainer neither counts such a folder
among its checkpoints nor pushes it to the Hub.
"""

import glob
import shutil
import tempfile
from pathlib import Path

from evalmake.models import files
from evalmake.models.sweeps.memory import TRAINER_STATE
from evalmake.models.trainers import model_folder
from evalmake.system.layout import HELD


def held_checkpoints(pattern: str) -> dict[str, Path]:
    """Return the held folders of a sweep, by the paths of their checkpoints."""
    at, found = _named_part(pattern), {}
    for held in map(Path, glob.glob(str(_held_path(pattern, pattern)))):  # noqa: PTH207
        parts = [*held.parts[:at], held.parts[at].removeprefix(HELD), *held.parts[at + 1 :]]
        found[str(Path(*parts))] = held
    return found


def hold(pattern: str, checkpoint: str, most: int) -> None:
    """Hold one of a sweep's checkpoints, unless `most` are held already."""
    source, target = Path(checkpoint), _held_path(pattern, checkpoint)
    if target.exists() and not is_same(source, target):
        release(pattern, checkpoint)
    if target.exists() or len(held_checkpoints(pattern)) >= most:
        return
    top = _top(pattern, target)
    with tempfile.TemporaryDirectory(dir=top.parent, prefix=f".{HELD}") as scratch:
        inside = Path(scratch, target.relative_to(top.parent))
        for file in [*files.counted_files(model_folder(source)), *source.glob(TRAINER_STATE)]:
            (link := inside / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file.resolve())
        Path(scratch, top.name).rename(top)


def release(pattern: str, checkpoint: str) -> None:
    shutil.rmtree(_top(pattern, _held_path(pattern, checkpoint)), ignore_errors=True)


def is_same(checkpoint: Path, held: Path) -> bool:
    """Return whether a held folder has all that is left of a checkpoint's files."""
    try:
        own = files.counted_files(model_folder(checkpoint))
    except OSError:
        return True
    links = {file: held / file.relative_to(checkpoint) for file in own}
    try:
        return all(link.samefile(file) for file, link in links.items())
    except OSError:
        return all(link.exists() for link in links.values())


def _named_part(pattern: str) -> int:
    """Return which part of the paths names the folder that a trainer deletes."""
    return max(at for at, part in enumerate(Path(pattern).parts) if glob.has_magic(part))


def _held_path(pattern: str, checkpoint: str) -> Path:
    parts, at = Path(checkpoint).parts, _named_part(pattern)
    return Path(*parts[:at], HELD + parts[at], *parts[at + 1 :])


def _top(pattern: str, held: Path) -> Path:
    return Path(*held.parts[: _named_part(pattern) + 1])
