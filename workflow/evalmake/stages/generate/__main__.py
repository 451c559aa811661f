"""`python -m evalmake.stages.generate SHARD MARKER LOG` runs one shard."""

import os
import sys
from pathlib import Path

from evalmake.cluster.shards import Shard
from evalmake.errors import EvalmakeError
from evalmake.stages.generate.job import new_attempt, run_shard, start_afresh
from evalmake.system.job_output import divert_to, restore
from evalmake.system.terminal import say


def main(shard_file: Path, marker: Path, log: Path) -> int:
    """Run a shard, and return the exit code.

    Each attempt keeps the engine's output in its own log.
    """
    shard = Shard.read(shard_file)
    attempt = new_attempt(shard_file, shard)
    known = set(attempt.errors)
    log.write_text(f"The engine's log is {attempt.log}\n")
    terminal = divert_to(attempt.log)
    try:
        finished = run_shard(shard_file, shard, attempt, marker, terminal)
    except (EvalmakeError, OSError) as error:
        restore(terminal)
        say(f"Error in generate: {error}")
        log.write_text(f"{error}\n")
        return 1
    restore(terminal)
    for member in shard.members:
        if member.model.identity in attempt.errors.keys() - known:
            say(f"Error in generate: {member.name}: {attempt.errors[member.model.identity]}")
    if not finished:
        start_afresh(marker)
    return 0


if __name__ == "__main__":
    # All is saved and closed by now. Tearing down torch's modules would hold the GPU for seconds.
    os._exit(main(*map(Path, sys.argv[1:4])))
