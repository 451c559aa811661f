"""What decides whether the trackers are sent anything."""

import sys
from dataclasses import dataclass, field

from evalmake.config.trackers import Tracker
from evalmake.stages.report.spec import REPORT, Reported
from evalmake.stages.steps import UNHASHED, Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class TrackSpec:
    trackers: list[Tracker]
    report: Input[Reported]
    # The driver's, which has the trackers' libraries even if jobs run in conda's environments.
    python: str = field(metadata=UNHASHED)
    models: list[str] = field(default_factory=list)  # The summary's other rows are made from these.
    # The run and the step of each row on the report's curves. Some have no step in their names.
    steps: dict[str, tuple[str, int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Tracked:
    """The track stage's result. It is empty, since the trackers hold what was sent."""


# A step that fails does not fail its job, and the next run does it again.
TRACK = Stage("track", TrackSpec, Tracked, "evalmake.stages.track.run:run")


def add_track(graph: Graph, trackers: list[Tracker]) -> None:
    if trackers:
        (report,) = graph.of_stage(REPORT)
        outline = report.spec.outline
        places = outline.training_steps().items()
        steps = {row: (run, step) for row, (run, step) in places if step is not None}
        graph.add(
            TRACK,
            (),
            TrackSpec(trackers, report.output, sys.executable, list(outline.models), steps),
        )
