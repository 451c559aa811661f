rule fetch_data:
    """Download a Hub dataset at its pinned commit, or a URL."""
    input:
        spec=lambda w: RUN.spec("fetch_data", w.download),
    output:
        receipt=LAYOUT.receipt("fetch_data", "{download}"),
    log:
        LAYOUT.log("fetch_data", "{download}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"


rule prepare:
    """Turn a task's rows into items."""
    input:
        spec=lambda w: RUN.spec("prepare", w.task),
        downloads=lambda w: RUN.receipts_before("prepare", w.task),
    output:
        receipt=LAYOUT.receipt("prepare", "{task}"),
    log:
        LAYOUT.log("prepare", "{task}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=heavy_job,
    shell:
        "{params.command} {input.spec:q} {log:q}"
