"""All that touches the private parts of Snakemake's Slurm executor.

As of 2.8 it waits for ever for a job that a partition cancelled by preemption, that was lost with
its node, that `sacct` calls "CANCELLED by ...", or that has aged out of the queue. It has no
setting for these, so its status query is wrapped.
"""

import re
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evalmake.system.versions import check_version

PLUGIN, FITS = "snakemake-executor-plugin-slurm", ">=2.6.1,<3"
# The comment that it gives to a job that runs a shard, with the shard's plan and name.
SHARD_COMMENT = re.compile(r"rule_(?:generate|loadtest)_wildcards_(\w+-[0-9a-f]+)[_/]([0-9a-f]+)")
# States that a job passes through on its way back into the queue, or else stays in for good.
_DOUBTFUL = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "SPECIAL_EXIT", "REVOKED", None)
_MOST_BACKOFF = 6  # times the first pause between polls. Its own limit is three minutes.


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


def watch_for_lost_jobs(plugin: Any) -> None:
    """Make the executor notice every way in which a job can end."""
    check_version(PLUGIN, version(PLUGIN), FITS)
    check, query = plugin.Executor.check_active_jobs, plugin.query_job_status
    doubtful = DoubtfulJobs()

    async def check_active_jobs(executor: Any, jobs: list[Any]) -> AsyncIterator[Any]:
        outputs = {each.external_jobid: list(map(str, each.job.output)) for each in jobs}

        async def query_job_status(_: str, logger: Any) -> tuple[Any, Any]:
            command = plugin.query_job_status_squeue(executor.run_uuid)
            states, seconds = await query(command, logger)
            return None if states is None else doubtful.resolve(states, outputs), seconds

        plugin.query_job_status = query_job_status
        async for job in check(executor, jobs):
            yield job
        settings = executor.workflow.executor_settings
        executor.next_seconds_between_status_checks = min(
            executor.next_seconds_between_status_checks,
            _MOST_BACKOFF * settings.init_seconds_before_status_checks,
        )

    plugin.Executor.check_active_jobs = check_active_jobs
