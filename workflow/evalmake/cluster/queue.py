"""Ask Slurm about jobs."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from evalmake.errors import EvalmakeError

DRIVER_JOB = "EVALMAKE_DRIVER_JOB"  # `evalmake submit` hides Slurm's own variables.
# The comment that the executor gives to a job that runs a shard, with the shard's plan and name.
_SHARD_COMMENT = re.compile(r"rule_(?:generate|loadtest)_wildcards_(\w+-[0-9a-f]+)[_/]([0-9a-f]+)")


@dataclass(frozen=True, slots=True)
class QueuedJob:
    id: str
    state: str
    reason: str
    shard: tuple[str, str] | None  # its plan and its name


def slurm(*command: str) -> str:
    """Run a Slurm command, and return what it prints."""
    # A user's defaults for squeue, such as SQUEUE_PARTITION, would hide jobs.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=False, env=kept
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EvalmakeError(f"Slurm's {command[0]} cannot be run: {error}") from None
    if done.returncode:
        raise EvalmakeError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def has_slurm() -> bool:
    return shutil.which("squeue") is not None


def queued_jobs(*options: str) -> dict[str, QueuedJob]:
    """Return this user's jobs that are waiting, running or ending, by id.

    `options` go to `squeue`. Hidden partitions are included.
    """
    listing = slurm("squeue", "--me", "--all", "--noheader", "--format=%i|%T|%r|%k", *options)
    jobs = {}
    for line in listing.splitlines():
        if line.count("|") >= 3:
            number, state, reason, comment = line.split("|", 3)
            match = _SHARD_COMMENT.fullmatch(comment)
            jobs[number] = QueuedJob(number, state, reason, (match[1], match[2]) if match else None)
    return jobs


def is_being_preempted(job_id: str) -> bool:
    """Return whether a job is in the grace time of a preemption, as opposed to cancelled."""
    shown = slurm("scontrol", "show", "job", job_id)
    return "JobState=RUNNING" in shown and bool(re.search(r"\bPreemptTime=\d", shown))
