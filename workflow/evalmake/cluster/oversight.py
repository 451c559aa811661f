"""What the driver does about its Slurm jobs, beyond submitting them and waiting."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evalmake.cluster.queue import QueuedJob, slurm
from evalmake.cluster.spare_jobs import SpareJobs
from evalmake.cluster.waiting import can_never_start, explain_reason
from evalmake.errors import EvalmakeError
from evalmake.system.terminal import say

# States that a job passes through on its way back into the queue, or else stays in for good.
_DOUBTFUL = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "SPECIAL_EXIT", "REVOKED", None)
_FAILED = ("CANCELLED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT")
_LIVE = ("PENDING", "RUNNING")
_WORTH_TELLING_S = 30  # Most jobs are pending for a moment.


class DoubtfulJobs:
    """Decides how jobs in a doubtful state ended, once two polls in a row have seen them so."""

    def __init__(self) -> None:
        self._doubted: set[str] = set()

    def resolve(
        self, states: Mapping[str, str], outputs: Mapping[str, list[str]]
    ) -> dict[str, str]:
        """Return the states, with each doubtful one replaced by PENDING, COMPLETED or FAILED.

        `outputs` has the jobs that are waited for, each with the files that it must make.
        """
        doubted = {job for job in outputs if states.get(job) in _DOUBTFUL}
        settled = dict(states) | dict.fromkeys(doubted, "PENDING")
        for job in doubted & self._doubted:
            made = all(Path(output).exists() for output in outputs[job])
            settled[job] = "COMPLETED" if made else "FAILED"
        self._doubted = doubted
        return settled


class Oversight:
    """Says why jobs wait, and cancels those that are no longer needed."""

    def __init__(self) -> None:
        self.spare = SpareJobs()
        self._told: set[str] = set()
        self._pending_since: dict[str, float] = {}

    def review(
        self,
        states: dict[str, str],
        shards: Mapping[str, tuple[str, str]],
        listed: Mapping[str, QueuedJob],
    ) -> bool:
        """Act on a poll of some jobs, and amend `states`. Return whether any was cancelled.

        A cancelled job's marker is written at a later poll, when it can claim nothing more.
        """
        self.spare.look_again()
        for job_id, shard in shards.items():
            if states.get(job_id) in _FAILED and self.spare.finish_if_spare(shard):
                states[job_id] = "COMPLETED"
        live = [job for job in shards if states.get(job) in _LIVE]
        cancelled = [self.spare.cancel_if_spare(job_id, shards[job_id]) for job_id in live]
        for job in listed.values():
            if job.id in shards and job.state == "PENDING":
                self._explain(job)
            elif job.id not in shards and job.state in _LIVE and job.shard in shards.values():
                # Slurm took it though `sbatch` timed out, and it was then submitted again.
                with suppress(EvalmakeError):  # The next poll tries again.
                    slurm("scancel", job.id)
        return any(cancelled)

    def tell_once(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            say(message)

    def _explain(self, job: QueuedJob) -> None:
        waited_s = time.monotonic() - self._pending_since.setdefault(job.id, time.monotonic())
        is_worth_telling = waited_s > _WORTH_TELLING_S or can_never_start(job.reason)
        if is_worth_telling and job.reason != "None":
            message = f"Slurm job {job.id} is pending for {explain_reason(job.reason)}"
            self.tell_once(job.reason, message)
