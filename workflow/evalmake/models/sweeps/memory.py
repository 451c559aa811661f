"""What is remembered of a sweep's checkpoint, so that its scores outlive its files.

The notes mirror the checkpoints' paths: `runs/checkpoint-10` has `runs/checkpoint-10.json` under
`.evalmake/checkpoints/`. One that has only been seen has a file that ends in `.seen`.
"""

import glob
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.contents import named_hashes
from evalmake.models.trainers import model_folder
from evalmake.system.atomic import write_text
from evalmake.system.digests import digest
from evalmake.system.file_hashes import Mark, mark
from evalmake.system.layout import CHECKPOINTS, STAND_INS

TRAINER_STATE = "trainer_state.json"
_SUFFIXES = (".json", ".seen")


@dataclass(frozen=True, slots=True)
class Remembered:
    marks: dict[str, Mark]  # of the files that count, by their paths in the checkpoint
    written_ns: int  # when its weights were first saved
    logged: dict[int, str] = field(default_factory=dict)  # the ends of its `trainer_log`
    step: int | None = None  # its `trainer_step`
    # The rest is known once it has been fingerprinted.
    digests: dict[str, str] = field(default_factory=dict)  # of its `weights` or its `adapter`
    stand_in: str = ""  # a folder with its config and tokenizer
    replaces_ns: int = 0  # when other weights were saved at this path, if any were

    @classmethod
    def of(cls, checkpoint: Path) -> Self:
        """Return what can be told of a checkpoint without reading its weights."""
        folder = model_folder(checkpoint)
        marks = {str(f.relative_to(checkpoint)): mark(f) for f in files.counted_files(folder)}
        written = max((f.stat().st_mtime_ns for f in files.weight_files(folder)), default=0)
        return cls(marks, written)

    def has_lost_files(self, checkpoint: Path) -> bool:
        """Return whether some of these files are gone, and none has been written anew."""
        now = {name: mark(checkpoint / name) for name in self.marks}
        return None in now.values() and all(now[name] in (None, self.marks[name]) for name in now)


_JSON = TypeAdapter(Remembered)


def trainer_log(checkpoint: Path) -> dict[int, str]:
    """Return a digest of each entry that a Trainer had logged when it saved a checkpoint."""
    try:
        entries = files.read_json(checkpoint / TRAINER_STATE)["log_history"]
        return {at: digest(repr(entry))[:16] for at, entry in enumerate(entries)}
    except (EvalmakeError, OSError, KeyError, TypeError):
        return {}


def trainer_step(checkpoint: Path) -> int | None:
    """Return the step at which a Trainer saved a checkpoint, if one did."""
    try:
        return int(files.read_json(checkpoint / TRAINER_STATE)["global_step"])
    except (EvalmakeError, OSError, KeyError, TypeError, ValueError):
        return None


def recall(checkpoint: str) -> Remembered | None:
    """Return what is known of the last checkpoint that was at a path."""
    known, seen = (_read(note_of(checkpoint, suffix)) for suffix in _SUFFIXES)
    if known and not Path(known.stand_in).is_dir():
        known = replace(known, digests={}, stand_in="")
    if known and seen and seen.written_ns > _last_written_ns(known):
        return replace(seen, replaces_ns=known.written_ns)
    return known or seen


def recall_matching(pattern: str) -> dict[str, Remembered]:
    """Return the remembered checkpoints that a glob would match, by their paths."""
    parts = Path(pattern).parts
    first = next(at for at, part in enumerate(parts) if glob.has_magic(part))
    notes = (note for suffix in _SUFFIXES for note in glob.glob(str(note_of(pattern, suffix))))  # noqa: PTH207
    tails = (Path(note).with_suffix("").parts[first - len(parts) :] for note in notes)
    paths = {str(Path(*parts[:first], *tail)) for tail in tails}
    return {path: known for path in paths if (known := recall(path))}


def note_of(checkpoint: str, suffix: str = _SUFFIXES[0]) -> Path:
    path = Path(os.path.abspath(checkpoint))  # noqa: PTH100 - A link keeps its own name.
    if path.is_relative_to(Path.cwd()):
        return CHECKPOINTS / f"{path.relative_to(Path.cwd())}{suffix}"
    return CHECKPOINTS / f"~root{path}{suffix}"


def note_seen(checkpoint: str, folder: Path) -> bool:
    """Note that a checkpoint was there, so that a report can name it if it goes before its turn.

    Return whether it has yet to be fingerprinted.
    """
    known, seen = recall(checkpoint), Remembered.of(folder)
    if known and seen.written_ns <= _last_written_ns(known):
        return not known.digests
    _write(note_of(checkpoint, ".seen"), _with_trainer_state(seen, folder))
    return True


def note_missed(checkpoint: str, seen: Remembered) -> None:
    """Note a checkpoint that has gone, unless this one or a later one is known already."""
    if not (known := recall(checkpoint)) or seen.written_ns > _last_written_ns(known):
        _write(note_of(checkpoint, ".seen"), seen)


def remember(
    checkpoint: str, folder: Path, seen: Remembered, digests: dict[str, str], stand_in: Path
) -> None:
    """Note the digests of a checkpoint's weights, which were read from `folder`."""
    now = replace(_with_trainer_state(seen, folder), digests=digests, stand_in=str(stand_in))
    if (before := _read(note_of(checkpoint))) and before.digests == digests:  # It was only copied.
        now = replace(now, written_ns=before.written_ns, replaces_ns=before.replaces_ns)
    elif before:
        now = replace(now, replaces_ns=before.written_ns)
    if now != before:
        _write(note_of(checkpoint), now)
    note_of(checkpoint, ".seen").unlink(missing_ok=True)


def keep_small_files(folder: Path, more: list[Path]) -> Path:
    """Copy all of a model but its weights, and return the copy. Like checkpoints share one."""
    heavy = {*files.weight_files(folder), *files.weight_index(folder)}
    kept = {str(f.relative_to(folder)): f for f in files.counted_files(folder) if f not in heavy}
    kept |= {file.name: file for file in more}
    target = STAND_INS / digest(sorted(kept), named_hashes(list(kept.values())))[:16]
    if not target.is_dir():
        STAND_INS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=STAND_INS) as scratch:
            for name, file in kept.items():
                (copy := Path(scratch, "copy", name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
            with suppress(OSError):  # Another job was first.
                Path(scratch, "copy").rename(target)
    return target


def _with_trainer_state(seen: Remembered, checkpoint: Path) -> Remembered:
    log = trainer_log(checkpoint)
    ends = {at: log[at] for at in (0, len(log) - 1) if log}
    return replace(seen, logged=ends, step=trainer_step(checkpoint))


def _last_written_ns(known: Remembered) -> int:
    return max((seen[1] for seen in known.marks.values() if seen), default=0)


def _read(note: Path) -> Remembered | None:
    try:
        return _JSON.validate_json(note.read_bytes())
    except (OSError, ValueError):
        return None


def _write(note: Path, known: Remembered) -> None:
    write_text(note, _JSON.dump_json(known).decode(), durable=True)
