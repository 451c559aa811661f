"""The two files that make a submission to the benchmark's leaderboard."""

import json
import lzma
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from evalmake.system.atomic import replacing, write_text
from evalmake.system.tables import read_table_rows
from evalmake.tasks.pfgen.prompts import unescaped

MOST_TRIALS = 100
_KEYS = (
    *("engine", "max_tokens", "mode", "model", "num_examples", "stop", "temperature", "top_p"),
    *("chat_template", "dtype", "prefix", "quantization", "tensor_parallel_size"),
)


def write_submission(
    folder: Path, config: Mapping[str, Any], answers: Path, column: str = "extracted"
) -> None:
    """Write `config.json` and `trials.jsonl.xz`, with the trials that the leaderboard accepts.

    `config` has the leaderboard's keys. Others, and those that are None or "", are left out.
    `answers` is a samples file, whose `column` holds the pfgen scorer's extracted answers.
    Samples carry no time, so every line has the time at which that file was written.
    """
    settings = {key: config[key] for key in _KEYS if config.get(key) not in (None, "")}
    # The line's hash names the run on the leaderboard, so 1 must be written as 1.0.
    for key, convert in (("temperature", float), ("top_p", float), ("prefix", unescaped)):
        if key in settings:
            settings[key] = convert(settings[key])
    timestamp = datetime.fromtimestamp(answers.stat().st_mtime).isoformat(timespec="microseconds")
    trials = (
        {"question": row["question"], "answer": row[column] or "", "timestamp": timestamp}
        for row in read_table_rows(answers, ["sample", "question", column])
        if row["sample"] < MOST_TRIALS
    )
    lines = sorted(f"{json.dumps(trial, ensure_ascii=False)}\n".encode() for trial in trials)
    with replacing(folder / "trials.jsonl.xz") as temporary:
        temporary.write_bytes(lzma.compress(b"".join(lines)))
    line = json.dumps(settings, ensure_ascii=False, sort_keys=True)
    write_text(folder / "config.json", f"{line}\n")
