"""Log each training run's scores to a run in W&B.

An offline run cannot be asked what it holds, so a file under `.evalmake/` lists what was sent.
"""

import os
import secrets
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import wandb
from pydantic import BaseModel, Field

from evalmake.config.trackers import Tracker
from evalmake.system.atomic import write_text
from evalmake.system.digests import digest
from evalmake.system.layout import TRACKERS
from evalmake.trackers.curves import Curves, Points, contradicts, lacking, merged

# The charts' axis. W&B's own step cannot go back, and checkpoints are not always scored in order.
_AXIS = "training_step"


class _Sent(BaseModel):
    run_id: str = Field(default_factory=lambda: secrets.token_hex(8))
    rows: int = 0
    points: Points = Field(default_factory=dict)


def send(tracker: Tracker, runs: Sequence[Curves]) -> None:
    # A training process that starts an evaluation hands these on, and they name its own run.
    for name in ("WANDB_SERVICE", "WANDB_RUN_ID", "WANDB_RESUME", "WANDB_SWEEP_ID"):
        os.environ.pop(name, None)
    settings = wandb.setup().settings
    project, mode = tracker.project or settings.project, tracker.mode or settings.mode
    if mode == "disabled":
        return
    place = settings.base_url, tracker.entity or settings.entity, project, mode
    for curves in runs:
        file = TRACKERS / f"wandb-{digest(place, curves.name)[:16]}.json"
        sent = _Sent.model_validate_json(file.read_bytes()) if file.exists() else _Sent()
        if contradicts(sent.points, curves.points):
            sent = _Sent()  # W&B cannot take a value back, so a changed score begins a new run.
        if not (new := lacking(sent.points, curves.points)):
            continue
        with wandb.init(
            project=project or Path.cwd().name,
            entity=tracker.entity,
            mode=mode,
            id=sent.run_id,
            name=curves.name,
            job_type="evaluation",
            resume="allow" if mode == "online" else None,
            settings=wandb.Settings(console="off", x_disable_stats=True, x_disable_meta=True),
        ) as run:
            run.define_metric("*", step_metric=_AXIS)
            sent.rows = max(sent.rows, run.step)
            for step, points in groupby(new, itemgetter(0)):
                values = {tag: value for _, tag, value in points}
                run.log(values | {_AXIS: step}, step=sent.rows, commit=True)
                sent.rows += 1
        sent.points = merged(sent.points, curves.points)
        write_text(file, sent.model_dump_json())
