from evalmake.cluster.resources import cores, memory_mb, runtime_min
from evalmake.system.layout import SERVED, load_marker, shard_file, shard_log, shard_marker

GENERATE = python_module(SNAKEMAKE, "evalmake.stages.generate")
LOADTEST = python_module(SNAKEMAKE, "evalmake.stages.loadtests.measure")


rule generate:
    """Run a shard's requests, and append each result to the store."""
    input:
        shard=ancient(shard_file("{plan}", "{shard}")),
    output:
        marker=shard_marker("{plan}", "{shard}"),
    log:
        shard_log("{plan}", "{shard}"),
    wildcard_constraints:
        shard="[0-9a-f]+",
    conda:
        lambda w: environment_of(shard_of(w))
    threads: lambda w: SNAKEMAKE.machine().threads(shard_of(w))
    resources:
        gpu=lambda w: shard_of(w).gpus,
        nodes=1,
        tasks_per_gpu=0,  # One task in all. Version 2.6 of the plugin would ask for one a GPU.
        cpus_per_task=lambda w: cores(shard_of(w)),
        mem_mb=lambda w, attempt: memory_mb(shard_of(w), attempt),
        runtime=lambda w, attempt: runtime_min(shard_of(w), attempt),
    params:
        command=GENERATE,
    shell:
        "{params.command} {input.shard:q} {output.marker:q} {log:q}"


rule ask_server:
    """The same for a served model, which needs the network and no GPU."""
    input:
        shard=ancient(shard_file("{plan}", "{shard}")),
    output:
        marker=shard_marker("{plan}", "{shard}"),
    log:
        shard_log("{plan}", "{shard}"),
    wildcard_constraints:
        shard=f"{SERVED}[0-9a-f]+",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=GENERATE,
    shell:
        "{params.command} {input.shard:q} {output.marker:q} {log:q}"


use rule generate as loadtest with:
    output:
        marker=load_marker("{plan}", "{shard}"),
    params:
        command=LOADTEST,


# It takes every local core, so that no other job of this run disturbs the server.
use rule ask_server as loadtest_server with:
    output:
        marker=load_marker("{plan}", "{shard}"),
    threads: lambda w: SNAKEMAKE.local_cores()
    params:
        command=LOADTEST,
