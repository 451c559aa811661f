"""Which training run a deleted checkpoint came from, and which steps nobody saw.

A folder is often trained into again. The last run's deleted checkpoints must then leave the curve.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.contents import own_digests
from evalmake.models.sweeps.memory import TRAINER_STATE, Remembered, trainer_log
from evalmake.models.trainers import model_folder

_STEP = re.compile(
    r"(.*(?:checkpoint|ckpt|step|iter(?:ation)?|epoch)s?[-_=]?|.*/)([0-9]+)(.*)", re.I
)
_MOST_STEPS = 100_000


def of_earlier_trainings(
    live: Mapping[str, Path], known: Mapping[str, Remembered], deleted: Collection[str]
) -> Iterator[str]:
    """Yield the deleted checkpoints that a later training in the same folder has outdated.

    A Trainer's log says whether two are of one run. Without it, the signs of a new run are a lower
    step that was saved later, and a step that was saved over.
    """
    for steps in _runs([*live, *deleted]).values():
        if not (gone := [path for path in steps if path in deleted]):
            continue
        now = {path: known[path] for path in gone}
        for path in steps.keys() - gone:
            with suppress(EvalmakeError, OSError):  # It has just been deleted.
                now[path] = _as_it_is(live[path], known.get(path))
        newest = max(now, key=lambda path: now[path].written_ns)
        log = trainer_log(live[newest]) if newest in live else now[newest].logged
        for path in gone:
            own, others = now[path], now.keys() - {path}
            agreements = [log[at] == entry for at, entry in own.logged.items() if at in log]
            is_ancestor = bool(agreements) and len(agreements) == len(own.logged)
            is_saved_over = any(now[each].replaces_ns >= own.written_ns for each in others)
            earlier_steps = (now[each] for each in others if steps[each] < steps[path])
            went_back = any(each.written_ns > own.written_ns for each in earlier_steps)
            if not all(agreements) or (not is_ancestor and (is_saved_over or went_back)):
                yield path


def unseen_steps(live: Mapping[str, Path], known: Collection[str]) -> Iterator[str]:
    """Yield the checkpoints that a Trainer's `save_steps` says it saved, and that left no trace."""
    for (before, after), steps in _runs([*live, *known]).items():
        if not (last := max(steps.keys() & live.keys(), key=steps.__getitem__, default=None)):
            continue
        try:
            every = int(files.read_json(live[last] / TRAINER_STATE)["save_steps"])
        except (EvalmakeError, OSError, KeyError, TypeError, ValueError):
            continue
        saved = {step for step in steps.values() if step <= steps[last]}
        # It has a value even if the Trainer saves by epochs. The very last step may be any.
        if every < 1 or any(step % every for step in saved - {steps[last]} or saved):
            continue
        for step in range(every, steps[last], every)[:_MOST_STEPS]:
            if step not in saved and not Path(path := f"{before}{step}{after}").exists():
                yield path


def _runs(paths: Collection[str]) -> dict[tuple[str, str], dict[str, int]]:
    """Group the paths that differ only in their step, by the text before it and after it."""
    runs: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for path in paths:
        if found := _STEP.fullmatch(path):
            runs[found[1], found[3]][path] = int(found[2])
    return runs


def _as_it_is(checkpoint: Path, known: Remembered | None) -> Remembered:
    """Return what is known of a checkpoint that is there. A copy has new times, but is not new."""
    now = Remembered.of(checkpoint)
    if not known or known.marks == now.marks:
        return known or now
    if not known.digests:
        return now
    if known.digests == own_digests(model_folder(checkpoint)):
        return known
    return replace(now, replaces_ns=known.written_ns)
