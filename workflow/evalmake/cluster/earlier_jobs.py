"""Find the generate jobs that outlived the driver that started them."""

from contextlib import suppress

from evalmake.cluster.attempts import RUNNING, read_attempts
from evalmake.cluster.queue import has_slurm, queued_jobs
from evalmake.cluster.spare_jobs import SpareJobs
from evalmake.errors import EvalmakeError
from evalmake.system.layout import PLANS, shard_file


def cancel_spare_jobs(spare: SpareJobs) -> None:
    """Cancel the queued jobs whose work the others have taken, as their own driver would have."""
    spare.look_again()
    with suppress(EvalmakeError):
        for job in queued_jobs().values() if has_slurm() else ():
            if job.shard:
                spare.cancel_if_spare(job.id, job.shard)


def live_shards(on_cluster: bool) -> dict[tuple[str, str], str]:
    """Return the job of each of this folder's queued or running shards, by plan and name."""
    if not any(PLANS.glob("*/*.parquet")):
        return {}
    jobs = None
    if has_slurm():
        try:
            jobs = queued_jobs()
        except EvalmakeError:
            if on_cluster:  # Going on without an answer could submit the same work again.
                raise
    live = {job.shard: f"Slurm job {job.id}" for job in (jobs or {}).values() if job.shard}
    for attempt in read_attempts():
        has_left_queue = attempt.job_id and jobs is not None and attempt.job_id not in jobs
        if attempt.outcome in RUNNING and not has_left_queue:
            process = f"process {attempt.pid} on {attempt.host}"
            live.setdefault((attempt.plan, attempt.shard), process)
    return {shard: job for shard, job in live.items() if shard_file(*shard).exists()}
