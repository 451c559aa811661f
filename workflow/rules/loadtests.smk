checkpoint load_plan:
    """Write a shard for each load test that has not been measured."""
    input:
        spec=lambda w: RUN.spec("load_plan"),
        requests=lambda w: RUN.receipts_before("load_plan"),
    output:
        receipt=LAYOUT.receipt("load_plan"),
    log:
        LAYOUT.log("load_plan"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"


rule loadtests:
    """Gather the load tests. As a target, it runs them and nothing else."""
    input:
        spec=lambda w: RUN.spec("loadtests"),
        measured=lambda w: [checkpoints.load_plan.get().output.receipt, *RUN.load_markers()],
    output:
        table=ReportFiles(LAYOUT.results).load_tests,
    log:
        LAYOUT.log("loadtests"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"
