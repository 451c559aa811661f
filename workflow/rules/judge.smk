from types import SimpleNamespace

from evalmake.pipeline.judge_jobs import ROUND


def answered(w):
    model, task, _ = w.task.split("~")
    return collect_sources(SimpleNamespace(model=model, task=task))


rule rubric:
    """Put one cell's responses into a judge's rubric."""
    input:
        spec=lambda w: RUN.spec("rubric", w.task),
        sources=answered,
    output:
        receipt=LAYOUT.receipt("rubric", "{task}"),
    log:
        LAYOUT.log("rubric", "{task}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"


checkpoint plan_judges:
    """Pack the verdicts that the store lacks into shards."""
    input:
        spec=lambda w: RUN.spec("plan", ROUND),
        requests=lambda w: after_plan(RUN.receipts_before("plan", ROUND))(w),
    output:
        receipt=LAYOUT.receipt("plan", ROUND),
    log:
        LAYOUT.log("plan", ROUND),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"
