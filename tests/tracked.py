"""Read back what the trackers hold, with their own libraries. A point sent twice is there twice."""

import json
import os
from collections import defaultdict

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["WANDB_ERROR_REPORTING"] = "false"


def in_tensorboard(folder):
    """Each tag's steps and values, for one run's folder."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
    return {
        tag: [(each.step, round(each.value, 6)) for each in events.Scalars(tag)]
        for tag in events.Tags()["scalars"]
    }


def in_mlflow(uri, experiment):
    """Each run's name, whether it is superseded, and its points; the oldest first."""
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    found = client.get_experiment_by_name(experiment).experiment_id
    return [
        (
            run.info.run_name,
            "evalmake.superseded" in run.data.tags,
            {
                key: sorted(
                    (m.step, m.value) for m in client.get_metric_history(run.info.run_id, key)
                )
                for key in run.data.metrics
            },
        )
        for run in client.search_runs([found], order_by=["start_time"])
    ]


def in_wandb(folder):
    """Each offline run's rows, by its id; the oldest first."""
    from wandb.proto.wandb_internal_pb2 import Record

    runs = defaultdict(list)
    for file in sorted(folder.glob("offline-run-*/*.wandb"), key=os.path.getmtime):
        for data in _leveldb_records(file.read_bytes()):
            if items := Record.FromString(data).history.item:
                row = {i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items}
                runs[file.stem].append(row)
    return list(runs.values())


def _leveldb_records(data):
    """The file and each record have a header of 7 bytes. These files fit in one block of 32 KiB."""
    at = 7
    while at < len(data):
        size = int.from_bytes(data[at + 4 : at + 6], "little")
        yield data[at + 7 : at + 7 + size]
        at += 7 + size
