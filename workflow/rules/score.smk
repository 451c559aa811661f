rule score:
    """Extract each sample's answer, and compare it with the target."""
    input:
        spec=lambda w: RUN.spec("score", w.model, w.task),
        responses=LAYOUT.table("collect", "{model}", "{task}"),
        verdicts=lambda w: [LAYOUT.table("collect", *c) for c in RUN.verdict_cells(w.model, w.task)],
    output:
        samples=LAYOUT.samples("{model}", "{task}"),
    log:
        LAYOUT.log("score", "{model}", "{task}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=heavy_job,
    shell:
        "{params.command} {input.spec:q} {log:q}"
