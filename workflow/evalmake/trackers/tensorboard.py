"""Keep one TensorBoard event file for each training run.

TensorBoard drops a curve's later points when an earlier step arrives, and checkpoints are not
always scored in order. So a file is never added to: a new one, with every point, takes its place.
"""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from evalmake.config.trackers import Tracker
from evalmake.system.atomic import replacing
from evalmake.trackers.curves import Curves, Points, contradicts, lacking, merged


def send(tracker: Tracker, runs: Sequence[Curves]) -> None:
    assert tracker.folder
    for curves in runs:
        folder = Path(tracker.folder, curves.name)
        files = sorted(folder.glob("events.out.tfevents.*.evalmake"))
        held = _read(files)
        if contradicts(held, curves.points):
            held = {}  # The other old points may be as outdated as the one that changed.
        if len(files) > 1 or lacking(held, curves.points):
            new = folder / f"events.out.tfevents.{time.time():.6f}.evalmake"
            _write(new, merged(held, curves.points))
            for file in files:
                file.unlink()


def _read(files: Iterable[Path]) -> Points:
    points: Points = {}
    for file in files:
        for event in LegacyEventFileLoader(str(file)).Load():
            for value in event.summary.value:
                points.setdefault(value.tag, {})[event.step] = value.simple_value
    return points


def _write(path: Path, points: Points) -> None:
    now = time.time()
    with replacing(path) as temporary, temporary.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
        for step, tag, value in lacking({}, points):
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
            writer.write(Event(wall_time=now, step=step, summary=summary).SerializeToString())
