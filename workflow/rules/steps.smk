# The stages that need no GPU. A job does many steps: all those of its stage that are out of date,
# or a share of them. Its order lists them, and its other inputs are the jobs that they wait for.
JOBS = RUN.jobs
LAYOUT = RUN.run.layout
WORKER = python_module(SNAKEMAKE, "evalmake.pipeline.standby.job")


rule fetch_data:
    """Download Hub datasets at their pinned commits, and URLs."""
    input:
        order=order_of("fetch_data/{job}"),
        before=jobs_before("fetch_data/{job}"),
    output:
        touch(JOBS.marker("fetch_data/{job}")),
    log:
        LAYOUT.log("fetch_data", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule fetch_model:
    """Download Hub models at their pinned commits."""
    input:
        order=order_of("fetch_model/{job}"),
        before=jobs_before("fetch_model/{job}"),
    output:
        touch(JOBS.marker("fetch_model/{job}")),
    log:
        LAYOUT.log("fetch_model", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule prepare:
    """Turn tasks' rows into items."""
    input:
        order=order_of("prepare/{job}"),
        before=jobs_before("prepare/{job}"),
    output:
        touch(JOBS.marker("prepare/{job}")),
    log:
        LAYOUT.log("prepare", "{job}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=on_any_cpu,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule fingerprint:
    """Hash models' weights, adapters, configs and tokenizers."""
    input:
        order=order_of("fingerprint/{job}"),
        before=jobs_before("fingerprint/{job}"),
    output:
        touch(JOBS.marker("fingerprint/{job}")),
    log:
        LAYOUT.log("fingerprint", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=on_any_cpu,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule render:
    """Turn items into each model's requests."""
    input:
        order=order_of("render/{job}"),
        before=jobs_before("render/{job}"),
    output:
        touch(JOBS.marker("render/{job}")),
    log:
        LAYOUT.log("render", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=on_any_cpu,
    shell:
        "{params.command} {input.order:q} {log:q}"


checkpoint plan:
    """Pack the requests that the store lacks into shards."""
    input:
        order=order_of("plan"),
        before=jobs_before("plan"),
    output:
        touch(JOBS.marker("plan")),
    log:
        LAYOUT.log("plan"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule preview:
    """Work out what would be generated, for `evalmake plan`."""
    input:
        order=order_of("preview"),
        before=jobs_before("preview"),
    output:
        touch(JOBS.marker("preview")),
    log:
        LAYOUT.log("preview"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule collect:
    """Read cells' responses from the store, by key."""
    input:
        order=order_of("collect/{job}"),
        before=jobs_before("collect/{job}"),
    output:
        touch(JOBS.marker("collect/{job}")),
    log:
        LAYOUT.log("collect", "{job}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=on_any_cpu,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule rubric:
    """Put cells' responses into a judge's rubric."""
    input:
        order=order_of("rubric/{job}"),
        before=jobs_before("rubric/{job}"),
    output:
        touch(JOBS.marker("rubric/{job}")),
    log:
        LAYOUT.log("rubric", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


checkpoint plan_judges:
    """Pack the verdicts that the store lacks into shards."""
    input:
        order=order_of("plan_judges"),
        before=jobs_before("plan_judges"),
    output:
        touch(JOBS.marker("plan_judges")),
    log:
        LAYOUT.log("plan_judges"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule score:
    """Extract each sample's answer, and compare it with the target."""
    input:
        order=order_of("score/{job}"),
        before=jobs_before("score/{job}"),
    output:
        touch(JOBS.marker("score/{job}")),
    log:
        LAYOUT.log("score", "{job}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=on_any_cpu,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule dataset:
    """Write cells' sampled datasets, and submissions to leaderboards."""
    input:
        order=order_of("dataset/{job}"),
        before=jobs_before("dataset/{job}"),
    output:
        touch(JOBS.marker("dataset/{job}")),
    log:
        LAYOUT.log("dataset", "{job}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


checkpoint load_plan:
    """Write a shard for each load test that has not been measured."""
    input:
        order=order_of("load_plan"),
        before=jobs_before("load_plan"),
    output:
        touch(JOBS.marker("load_plan")),
    log:
        LAYOUT.log("load_plan"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"
