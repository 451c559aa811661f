"""Put a generate job back in Slurm's queue when it nears its time limit or is preempted."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress

from evalmake.cluster.queue import is_being_preempted, slurm
from evalmake.errors import EvalmakeError
from evalmake.system.terminal import say

# Set where the job is the rule's own. Any other allocation, such as a user's shell, is left alone.
OWN_JOB = "EVALMAKE_OWN_JOB"
# The layers between Slurm and this process ignore URG, and die of USR1 or USR2.
WARNING = signal.SIGURG


class Requeuer:
    """Requeues this job, but only if it has made progress, since a requeue uses up no retry."""

    def __init__(self, has_progressed: Callable[[], bool]) -> None:
        self._job_id = os.environ.get("SLURM_JOB_ID") if OWN_JOB in os.environ else None
        self._has_progressed, self._warned = has_progressed, False
        if self._job_id:
            signal.signal(WARNING, self._warn)

    def requeue_if_warned(self, save: Callable[[], None]) -> None:
        """Save the answers in flight and requeue the job, if Slurm has warned of the time limit.

        Slurm then sends TERM, on which the job flushes. If it refuses, the work goes on.
        """
        if not self._warned:
            return
        save()
        if self._has_progressed():
            self._warned = False
            self._requeue("the time limit is near")

    def requeue_if_preempted(self) -> None:
        """Requeue the job if the TERM that it got came from a preemption.

        A partition that cancels what it preempts still lets a job requeue in its grace time.
        """
        with suppress(EvalmakeError):
            if self._job_id and self._has_progressed() and is_being_preempted(self._job_id):
                self._requeue("it is preempted")

    def _warn(self, *_: object) -> None:
        self._warned = True

    def _requeue(self, why: str) -> None:
        say(f"Requeueing job {self._job_id}, since {why}")
        try:
            slurm("scontrol", "requeue", str(self._job_id))
        except EvalmakeError as error:
            say(str(error))
