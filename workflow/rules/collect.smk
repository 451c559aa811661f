from evalmake.system.layout import JUDGE


def collect_sources(w):
    """The cell's requests and the shards that answer them, or its items if it has no model."""
    if RUN.is_external(w.model):
        return LAYOUT.receipt("prepare", w.task)
    checkpoints.plan.get()
    if w.model.endswith(JUDGE):
        checkpoints.plan_judges.get()
    return [LAYOUT.receipt("requests", w.model, w.task), *RUN.markers(w.model, w.task)]


rule collect:
    """Read a cell's responses from the store, by key."""
    input:
        spec=lambda w: RUN.spec("collect", w.model, w.task),
        sources=collect_sources,
    output:
        responses=LAYOUT.table("collect", "{model}", "{task}"),
    log:
        LAYOUT.log("collect", "{model}", "{task}"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=heavy_job,
    shell:
        "{params.command} {input.spec:q} {log:q}"
