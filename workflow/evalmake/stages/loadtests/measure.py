"""`python -m evalmake.stages.loadtests.measure SHARD MARKER LOG` runs one load test."""

import os
import sys
import traceback
from pathlib import Path

from evalmake.cluster.shards import Shard
from evalmake.cluster.usage.meter import metering
from evalmake.engines.failures import explain
from evalmake.errors import EvalmakeError
from evalmake.stages.generate.job import new_attempt, set_up_gpu_process
from evalmake.stages.generate.progress import Progress
from evalmake.system.atomic import write_json
from evalmake.system.job_output import divert_to, restore
from evalmake.system.terminal import say


def main(shard_file: Path, marker: Path, log: Path) -> int:
    shard = Shard.read(shard_file)
    attempt = new_attempt(shard_file, shard)
    terminal, problem = divert_to(attempt.log), None
    with Progress(attempt, terminal), metering(attempt):
        try:
            set_up_gpu_process(shard.gpus)
            from evalmake.loadtest.job import run_test

            run_test(shard_file, shard, attempt)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            cause = error if isinstance(error, Exception) else EvalmakeError("it was stopped")
            problem = explain(cause, attempt.engine, attempt.log)
        attempt.state = "failed" if problem else "finished"
    restore(terminal)
    if problem:
        say(f"Error in loadtest: {problem}")
        log.write_text(f"{problem}\n")
        return 1
    write_json(marker, {})
    return 0


if __name__ == "__main__":
    # After an error, LoadGen's thread still waits for its answers.
    os._exit(main(*map(Path, sys.argv[1:4])))
