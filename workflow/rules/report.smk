# The rules whose files are for people.
from evalmake.stages.report.captions import all_captions
from evalmake.stages.report.files import TABLE_FORMATS, ReportFiles, table_names

FILES = ReportFiles(LAYOUT.results)
OUTLINE = RUN.run.step("report").spec.outline
CAPTIONS = all_captions(OUTLINE.spread, OUTLINE.bold)


rule report:
    """Summarise the scores and compare the models, as data, as tables and as a page."""
    input:
        order=order_of("report"),
        before=jobs_before("report"),
    output:
        data=FILES.data,
        page=report(FILES.page, "../report/page.rst", category="Report"),
        tables=[
            report(
                FILES.table(name, suffix),
                f"../report/{name}.rst",
                category="Tables",
                labels={"table": name, "format": suffix},
            )
            for name in table_names(OUTLINE)
            for suffix in TABLE_FORMATS
        ],
        every_eval_ever=directory(FILES.every_eval_ever),
    log:
        LAYOUT.log("report"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        captions=CAPTIONS,
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule figures:
    """Draw the charts for a paper."""
    input:
        order=order_of("figures"),
        before=jobs_before("figures"),
    output:
        figures=report(
            directory(FILES.figures),
            "../report/figure.rst",
            category="Figures",
            patterns=["{kind,[a-z_]+}-{name}.png"],
            labels={"figure": "{kind}", "of": "{name}"},
        ),
    log:
        LAYOUT.log("figures"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        captions=CAPTIONS,
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule loadtests:
    """Gather the load tests. As a target, it runs them and nothing else."""
    input:
        order=order_of("loadtests"),
        before=jobs_before("loadtests"),
    output:
        table=FILES.load_tests,
    log:
        LAYOUT.log("loadtests"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule lock:
    """Write the config with everything pinned. That may be this run's config, so is no output."""
    input:
        order=order_of("lock"),
        before=jobs_before("lock"),
    output:
        touch(JOBS.marker("lock")),
    log:
        LAYOUT.log("lock"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule track:
    """Send the scores to the config's trackers. One that is down does not fail the run."""
    input:
        order=order_of("track"),
        before=jobs_before("track"),
    output:
        touch(JOBS.marker("track")),
    log:
        LAYOUT.log("track"),
    retries: 0
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        command=WORKER,
    shell:
        "{params.command} {input.order:q} {log:q}"


rule samples:
    """Let one cell's samples be a target. The job that scores the cell writes them."""
    input:
        RUN.scoring_job,
    output:
        update(LAYOUT.samples("{model}", "{task}")),
    log:
        LAYOUT.log("samples", "{model}", "{task}"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    shell:
        "test -f {output:q} 2>{log:q}"
