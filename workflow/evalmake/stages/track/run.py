"""Send the scores of `summary.csv` to every tracker."""

import csv
import math
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evalmake.config.trackers import Tracker
from evalmake.errors import EvalmakeError
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.names import LAST_ROW, SELECTED_ROW, training_step
from evalmake.stages.track.spec import Tracked, TrackSpec
from evalmake.stages.workspace import Workspace
from evalmake.trackers.curves import Curves, Points
from evalmake.trackers.delivery import deliver

_SUFFIXES = {"value": "", "ci_low": ".ci_low", "ci_high": ".ci_high"}  # of tags, by column


def run(spec: TrackSpec, work: Workspace) -> Tracked:
    work.read(spec.report)
    if problem := send_summary(spec, work.layout.results):
        raise EvalmakeError(problem)
    for folder in (_folder(t, work.layout.results) for t in spec.trackers if _is_on_disk(t)):
        work.watch(folder.rglob("*.evalmake"))
    return Tracked()


def send_summary(spec: TrackSpec, results: Path) -> str | None:
    """Send each tracker what it lacks. Return a message about those that failed, if any did."""
    points = summary_points(ReportFiles(results).summary, spec.models, spec.steps)

    def send(tracker: Tracker) -> str | None:
        # Other results, such as a trial's with a `limit`, must not replace the main curves.
        label = os.path.relpath(results).replace(os.sep, "_")
        is_apart = _is_on_disk(tracker) and not tracker.folder
        suffix = "" if is_apart or label == "results" else f" ({label})"
        if _is_on_disk(tracker):
            tracker = tracker.model_copy(update={"folder": str(_folder(tracker, results))})
        runs = [Curves(name + suffix, own) for name, own in points.items()]
        problem = deliver(tracker, runs, spec.python)
        return problem and f"{tracker.name} did not get the scores: {problem}"

    with ThreadPoolExecutor() as pool:
        problems = list(filter(None, pool.map(send, spec.trackers)))
    if not problems:
        return None
    return "\n".join([*problems, "The results are not affected, and the next run tries again."])


def summary_points(
    summary: Path, models: Collection[str] = (), steps: Mapping[str, tuple[str, int]] | None = None
) -> dict[str, Points]:
    """Return the known scores and bounds by training run. Any other model is a run, at step 0.

    A row of chosen checkpoints is left out: it has no step, and changes as training goes on.
    """
    runs: dict[str, Points] = {}
    owners: dict[tuple[str, int], str] = {}
    with summary.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            model = row["model"]
            if model.endswith((SELECTED_ROW, LAST_ROW)) and model not in models:
                continue
            name, step = (steps or {}).get(model) or training_step(model) or (model, 0)
            if owners.setdefault((name, step), model) != model:  # as `step-5` and `step-05` are
                name = model
            for column, suffix in _SUFFIXES.items():
                if row[column] and math.isfinite(value := float(row[column])):
                    tag = f"{row['task']}/{row['metric']}{suffix}"
                    runs.setdefault(name, {}).setdefault(tag, {})[step] = value
    return runs


def _is_on_disk(tracker: Tracker) -> bool:
    return tracker.name == "tensorboard"


def _folder(tracker: Tracker, results: Path) -> Path:
    return Path(tracker.folder or results / "tensorboard")
