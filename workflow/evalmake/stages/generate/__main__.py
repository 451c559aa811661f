"""`python -m evalmake.stages.generate SHARD MARKER LOG` runs one shard."""

import os
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from evalmake.cluster.shards import Shard
from evalmake.errors import EvalmakeError, some
from evalmake.stages.generate.job import new_attempt, run_shard
from evalmake.stages.generate.restarts import read_handover, start_afresh
from evalmake.system.job_output import divert_to, restore
from evalmake.system.terminal import say


def main(shard_file: Path, marker: Path, log: Path) -> int:
    """Run a shard, and return the exit code.

    Each attempt keeps the engine's output in its own log.
    """
    shard = Shard.read(shard_file)
    attempt, handover = new_attempt(shard_file, shard), read_handover()
    attempt.errors, known = handover.errors, set(handover.errors)
    log.write_text(f"The engine's log is {attempt.log}\n")
    terminal = divert_to(attempt.log)
    try:
        finished = run_shard(shard, attempt, marker, terminal, handover)
    except (EvalmakeError, OSError) as error:
        restore(terminal)
        say(f"Error in generate: {error}")
        log.write_text(f"{error}\n")
        return 1
    restore(terminal)
    failed: dict[str, list[str]] = defaultdict(list)
    for member in shard.members:
        if member.model.identity in attempt.errors.keys() - known:
            failed[attempt.errors[member.model.identity]].append(member.name)
    for message, names in failed.items():
        say(f"Error in generate: {some(names, 3)}: {message}")
    if not finished:
        if handover.why:
            say(handover.why)
        start_afresh(marker, replace(handover, why=""))
    return 0


if __name__ == "__main__":
    # All is saved and closed by now. Tearing down torch's modules would hold the GPU for seconds.
    os._exit(main(*map(Path, sys.argv[1:4])))
