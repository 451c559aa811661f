"""Notice the checkpoints that a trainer has finished saving."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalmake.config.loading import Config
from evalmake.errors import EvalmakeError
from evalmake.models.sweeps import holding
from evalmake.models.sweeps.checkpoints import checkpoints_of, is_sweep, is_whole, matching_folders
from evalmake.models.sweeps.memory import TRAINER_STATE, Remembered, note_seen
from evalmake.system.file_hashes import Mark, mark
from evalmake.system.terminal import say

Marks = dict[str, Mark]


def sweep_patterns(config: Config) -> dict[str, str]:
    """Return the glob of each model that is a sweep. Raise if there is none."""
    paths = {name: m.path for name, m in config.experiment.models.items() if not m.served}
    if not (found := {name: path for name, path in paths.items() if path and is_sweep(path)}):
        raise EvalmakeError("no model is a sweep. Give one a path such as runs/checkpoint-*")
    return found


class Sweeps:
    """Looks at the sweeps' folders, and keeps track of the checkpoints that are finished."""

    def __init__(self, patterns: dict[str, str], most_held: int) -> None:
        self.patterns, self._most_held = patterns, most_held
        self.finished: dict[str, Marks] = {}  # by folder, held ones too
        self._listings: dict[str, Marks] = {}

    @property
    def is_being_written(self) -> bool:
        return self._listings.keys() != self.finished.keys()

    def look(self, has_ended: bool) -> None:
        """A checkpoint is finished once a Trainer says so, or its folder has stopped changing."""
        listings, finished = {}, {}
        for pattern in self.patterns.values():
            for path, folder in _folders(pattern):
                with suppress(OSError):  # It is being deleted.
                    listing = listings[folder] = _listing(Path(folder))
                    is_still = listing == self._listings.get(folder)
                    is_saved = is_still or has_ended or TRAINER_STATE in listing
                    if is_still and folder in self.finished:
                        finished[folder] = self.finished[folder]
                    elif is_saved and is_whole(Path(folder)):
                        finished[folder] = self._take_in(pattern, path, folder)
        self._listings, self.finished = listings, finished

    def has_checkpoints(self) -> bool:
        for name, pattern in self.patterns.items():
            with suppress(EvalmakeError):
                return bool(checkpoints_of(name, pattern, lambda _: None))
        return False

    def _take_in(self, pattern: str, path: str, folder: str) -> Marks:
        seen = Remembered.of(Path(folder))
        if note_seen(path, Path(folder)) and self._most_held and folder == path:
            try:
                holding.hold(pattern, path, self._most_held)
            except OSError as error:
                say(f"watch: {path} could not be held: {error}")
        return seen.marks


def _folders(pattern: str) -> Iterator[tuple[str, str]]:
    """Yield each checkpoint's path and folder. Held ones come last, since the others gain those."""
    yield from ((path, path) for path in matching_folders(pattern))
    yield from ((path, str(held)) for path, held in holding.held_checkpoints(pattern).items())


def _listing(folder: Path) -> Marks:
    files = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
    return {str(file.relative_to(folder)): mark(file) for file in files}
