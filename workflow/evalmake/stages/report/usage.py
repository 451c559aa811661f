"""`usage.csv`: a row for each attempt at a shard that was made in this working directory."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from evalmake.cluster.attempts import read_attempts
from evalmake.stages.report.csv_files import write_csv

COLUMNS = [
    *("shard", "attempt", "requests", "output_tokens", "start_s", "generate_s"),
    *("prompt_tokens", "failures", "state", "models", "engine", "device", "gpus", "host"),
    *("job_id", "started", "wall_s", "weight_bytes", "cpu_s", "peak_memory_bytes"),
    *("memory_limit_bytes", "gpu_util_percent", "generate_gpu_util_percent"),
    *("peak_gpu_memory_bytes", "energy_j", "log"),
]


def write_usage(path: Path) -> None:
    numbers: Counter[str] = Counter()
    rows = []
    for attempt in read_attempts():
        numbers[attempt.shard] += 1
        row = asdict(attempt) | {
            "attempt": numbers[attempt.shard],
            "state": attempt.outcome,
            "models": ";".join(attempt.models),
            "started": datetime.fromtimestamp(attempt.started, UTC).isoformat(timespec="seconds"),
            "wall_s": attempt.updated - attempt.started,
            "log": attempt.log,
        }
        rows.append({k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()})
    write_csv(path, COLUMNS, rows)
