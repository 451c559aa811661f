# The functions that the rules call, to learn their inputs and resources.
from evalmake.cluster.resources import on_cpu_partition
from evalmake.cluster.shards import Shard
from evalmake.engines.registry import engine_info
from evalmake.system.layout import shard_file


def shard_of(wildcards):
    return Shard.read(shard_file(wildcards.plan, wildcards.shard))


def environment_of(shard):
    return str(engine_info(shard.members[0].model.engine).conda_environment)


def order_of(job):
    return lambda wildcards: JOBS.order(job.format(**wildcards))


def jobs_before(job):
    return lambda wildcards: JOBS.before(job.format(**wildcards))


def on_any_cpu(wildcards, resources, threads):
    """The worker's command, sent to Slurm if the profile gives the rule a `cpu_partition`."""
    return f"{on_cpu_partition(resources, threads)} {WORKER}"
