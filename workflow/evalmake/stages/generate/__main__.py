"""`python -m evalmake.stages.generate SHARD MARKER LOG` runs one shard."""

import os
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from evalmake.cluster.local_gpus import take_gpus
from evalmake.cluster.shards import Shard
from evalmake.errors import EvalmakeError, some
from evalmake.stages.generate.delegation import delegate
from evalmake.stages.generate.restarts import Handover, Outcome, read_handover, start_afresh
from evalmake.system.job_output import keep_terminal, restore
from evalmake.system.terminal import say


def main(shard_file: Path, marker: Path, log: Path) -> int:
    """Run a shard, and return the exit code."""
    shard, handover, files = Shard.read(shard_file), read_handover(), (shard_file, marker, log)
    known = set(handover.errors)
    try:
        take_gpus(shard.gpus)
        outcome = delegate(shard, files, handover) or _run_here(*files, handover)
    except (EvalmakeError, OSError) as error:
        outcome = Outcome(False, handover, str(error))
    if outcome.error:
        say(f"Error in generate: {outcome.error}")
        log.write_text(f"{outcome.error}\n")
        return 1
    errors, failed = outcome.handover.errors, defaultdict[str, list[str]](list)
    for member in shard.members:
        if member.model.identity in errors.keys() - known:
            failed[errors[member.model.identity]].append(member.name)
    for message, names in failed.items():
        say(f"Error in generate: {some(names, 3)}: {message}")
    if not outcome.finished:
        if outcome.handover.why:
            say(outcome.handover.why)
        start_afresh(marker, replace(outcome.handover, why=""))
    return 0


def _run_here(shard_file: Path, marker: Path, log: Path, handover: Handover) -> Outcome:
    from evalmake.engines.loading import Loader  # A job that a keeper runs needs none of this.
    from evalmake.stages.generate.job import run_job

    terminal = keep_terminal()
    outcome = run_job(shard_file, marker, log, handover, terminal, Loader())
    restore(terminal)
    return outcome


if __name__ == "__main__":
    # All is saved and closed by now. Tearing down torch's modules would hold the GPU for seconds.
    os._exit(main(*map(Path, sys.argv[1:4])))
