"""All that touches the private parts of Snakemake's Slurm executor.

As of 2.8 it waits for ever for a job that a partition cancelled by preemption, that was lost with
its node, that `sacct` calls "CANCELLED by ...", or that has aged out of the queue. It spends a
job's retries at once when `sbatch` refuses it. It has no setting for these, so its status query
is replaced and its submission is wrapped.
"""

import asyncio
import re
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from evalmake.cluster.oversight import DoubtfulJobs, Oversight
from evalmake.cluster.queue import queued_jobs
from evalmake.cluster.refusals import Refusal
from evalmake.errors import EvalmakeError
from evalmake.system.layout import slurm_refusal
from evalmake.system.versions import check_version

PLUGIN, FITS = "snakemake-executor-plugin-slurm", ">=2.6.1,<3"
_MOST_BACKOFF = 6  # times the first pause between polls. Its own limit is three minutes.
_SBATCH_WORDS = re.compile(r"The error message was '(.*?)'\.\n +sbatch call", re.DOTALL)


def oversee_jobs(plugin: Any) -> None:
    """Make the executor notice every way in which a job can end, and bear with a busy Slurm."""
    check_version(PLUGIN, version(PLUGIN), FITS)
    _Wrapper(plugin)


class _Wrapper:
    def __init__(self, plugin: Any) -> None:
        self._plugin, self._doubtful, self._oversight = plugin, DoubtfulJobs(), Oversight()
        self._turned_away: list[Any] = []  # jobs to submit again at the next poll
        self._lock = threading.Lock()  # Polls and submissions have threads of their own.
        self._check = self._wrap("check_active_jobs", self._check_active_jobs)
        self._submit = self._wrap("run_job", self._run_job)
        self._report_error = self._wrap("_report_job_error_threadsafe", self._on_refusal)

    def _wrap(self, name: str, method: Any) -> Any:
        original = getattr(self._plugin.Executor, name)
        setattr(self._plugin.Executor, name, lambda *args, **kwargs: method(*args, **kwargs))
        return original

    async def _check_active_jobs(self, executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
        plugin, has_cancelled = self._plugin, False
        outputs = {each.external_jobid: list(map(str, each.job.output)) for each in jobs}
        shards = {each.external_jobid: shard for each in jobs if (shard := _shard_of(each.job))}

        async def query_job_status(_: str, logger: Any) -> tuple[Any, Any]:
            nonlocal has_cancelled
            began, options = time.monotonic(), ("--states=all", f"--name={executor.run_uuid}")
            try:
                listed = await asyncio.to_thread(queued_jobs, *options)
            except EvalmakeError as error:
                logger.debug(str(error))
                return None, None  # The executor asks again.
            states = self._doubtful.resolve({i: job.state for i, job in listed.items()}, outputs)
            with self._lock:
                has_cancelled |= self._oversight.review(states, shards, listed)
            return states, time.monotonic() - began

        plugin.query_job_status = query_job_status
        async for job in self._check(executor, jobs):
            yield job
        for _ in range(len(self._turned_away)):
            job = self._turned_away.pop(0)
            with suppress(RuntimeError):  # The executor is shutting down.
                executor._job_submission_executor.submit(executor.run_job, job)
        first_pause = executor.workflow.executor_settings.init_seconds_before_status_checks
        executor.next_seconds_between_status_checks = min(
            executor.next_seconds_between_status_checks,
            first_pause * (1 if has_cancelled else _MOST_BACKOFF),
        )

    def _run_job(self, executor: Any, job: Any) -> None:
        if shard := _shard_of(job):
            with self._lock:
                self._oversight.spare.look_again()
                is_spare = self._oversight.spare.finish_if_spare(shard)
            if is_spare:
                executor.report_job_success(self._plugin.SubmittedJobInfo(job))
                return
            slurm_refusal(*shard).unlink(missing_ok=True)
        self._submit(executor, job)

    def _on_refusal(self, executor: Any, submitted: Any, msg: str) -> None:
        job, quoted = submitted.job, _SBATCH_WORDS.search(msg)
        refusal = Refusal(" ".join((quoted[1] if quoted else msg).split()).rstrip("."))
        if shard := _shard_of(job):
            refusal.write(*shard)
        self._oversight.tell_once(refusal.words, str(refusal))
        if not refusal.is_final:
            self._turned_away.append(job)
            return
        job.attempt = job.restart_times + 1  # A retry asks for the same, or for more.
        self._report_error(executor, submitted, msg)


def _shard_of(job: Any) -> tuple[str, str] | None:
    """Return the plan and the name of the shard that one of Snakemake's jobs runs."""
    values = dict(job.wildcards_dict) if not job.is_group() else {}
    return (values["plan"], values["shard"]) if {"plan", "shard"} <= values.keys() else None
