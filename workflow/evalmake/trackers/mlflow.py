"""Log each training run's scores to a run in MLflow, after asking it what it already has."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric

from evalmake.config.trackers import Tracker
from evalmake.system.digests import digest
from evalmake.trackers.curves import Curves, Points, contradicts, lacking

_CURRENT = "evalmake.current"  # a tag that only the newest run of each name has
_SUPERSEDED = "evalmake.superseded"


def send(tracker: Tracker, runs: Sequence[Curves]) -> None:
    client = MlflowClient(tracker.uri)
    name = tracker.experiment or os.getenv("MLFLOW_EXPERIMENT_NAME") or Path.cwd().name
    found = client.get_experiment_by_name(name)
    experiment = found.experiment_id if found else client.create_experiment(name)
    for curves in runs:
        _send_run(client, experiment, curves)


def _send_run(client: Any, experiment: str, curves: Curves) -> None:
    """MLflow cannot take a value back, so a changed score begins a new run."""
    wanted = {_metric_key(tag): values for tag, values in curves.points.items()}
    identity = digest(curves.name)
    run = next(iter(client.search_runs([experiment], f"tags.`{_CURRENT}` = '{identity}'")), None)
    held: Points = {
        key: {each.step: each.value for each in client.get_metric_history(run.info.run_id, key)}
        for key in wanted
        if run and key in run.data.metrics
    }
    if run and contradicts(held, wanted):
        client.set_tag(run.info.run_id, _SUPERSEDED, "true")
        client.delete_tag(run.info.run_id, _CURRENT)
        run, held = None, {}
    if new := lacking(held, wanted):
        run = run or client.create_run(experiment, tags={_CURRENT: identity}, run_name=curves.name)
        now_ms = int(time.time() * 1000)
        client.log_batch(run.info.run_id, [Metric(key, v, now_ms, step) for step, key, v in new])
        client.set_terminated(run.info.run_id)


def _metric_key(tag: str) -> str:
    """Return a tag in the characters that MLflow allows: `pass@4` becomes `pass_at_4`.

    Any other sign becomes its code, so that `mbpp+` and `mbpp-` stay apart.
    """
    return re.sub(r"[^/\w.\- :]", lambda sign: f"_{ord(sign[0]):x}_", tag.replace("@", "_at_"))
