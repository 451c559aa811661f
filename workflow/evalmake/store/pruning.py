"""Take stock of a model's segments, and rewrite them without the lines that are not needed."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalmake.store import saved_index
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.lines import scan
from evalmake.store.retractions import drop_spent, retracted
from evalmake.store.writer import writing_flag
from evalmake.system.atomic import replacing
from evalmake.system.file_hashes import Mark, mark

# A killed job leaves its flag behind, but a live one may be suspended for days.
_ABANDONED_S = 7 * 24 * 3600


@dataclass(slots=True)
class Segment:
    """Which lines of one segment pruning would keep, and which it would drop."""

    path: Path
    seen: Mark  # its size and time, before it was read
    is_open: bool  # a job may still append to it
    kept: list[int] = field(default_factory=list)  # offsets
    dropped: Counter[str] = field(default_factory=Counter)  # by reason


def take_stock(store: Store, identity: str, wanted: Container[bytes] | None) -> list[Segment]:
    """Read every line of a model's segments, and decide whether to keep it.

    Records whose keys are not `wanted` are dropped as "unused". None wants them all.
    """
    marks = {path: (mark(path), _is_open(path)) for path in store.segments(identity)}
    index, void = Index(store, identity, rescan=True), retracted(store, identity)
    segments = []
    for number, path in enumerate(index.segments):
        segment = Segment(path, *marks.get(path, (None, True)))
        counting = set(index.offsets[index.segment_numbers == number].tolist())
        for offset, key, _ in scan(path):
            if key is None:
                segment.dropped["damaged"] += 1
            elif key in void.get(path.name, ()):
                segment.dropped["forgotten"] += 1
            elif offset not in counting:
                segment.dropped["repeated"] += 1
            elif wanted is not None and key not in wanted:
                segment.dropped["unused"] += 1
            else:
                segment.kept.append(offset)
        segments.append(segment)
    return segments


def prune(store: Store, identity: str, segments: list[Segment]) -> int:
    """Remove the lines that `take_stock` chose to drop, and return the bytes freed.

    A segment keeps its name, because forgotten records are listed by it.
    """
    freed = 0
    for segment in segments:
        path = segment.path
        if segment.is_open or not segment.dropped or mark(path) != segment.seen:
            continue
        freed += path.stat().st_size
        if segment.kept:
            _rewrite(segment)
            freed -= path.stat().st_size
        else:
            path.unlink()
        saved_index.discard(saved_index.index_file(store, identity))
        writing_flag(path).unlink(missing_ok=True)
    drop_spent(store, identity)
    if [path.name for path in store.folder(identity).iterdir()] == ["model.json"]:
        (store.folder(identity) / "model.json").unlink()
        with suppress(OSError):  # A job has begun to write there.
            store.folder(identity).rmdir()
    return freed


def _rewrite(segment: Segment) -> None:
    with (
        replacing(segment.path) as temporary,
        segment.path.open("rb") as old,
        temporary.open("wb") as new,
    ):
        for offset in segment.kept:
            old.seek(offset)
            new.write(b"\n" + old.readline())
        new.flush()
        os.fsync(new.fileno())
        shutil.copymode(segment.path, temporary)


def _is_open(segment: Path) -> bool:
    """Return whether a job may still append to the segment."""
    try:
        touched = max(path.stat().st_mtime for path in (segment, writing_flag(segment)))
    except FileNotFoundError:
        return False
    return time.time() - touched < _ABANDONED_S
