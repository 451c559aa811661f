from evalmake.stages.report.captions import CAPTIONS
from evalmake.stages.report.files import TABLE_FORMATS, TABLES, ReportFiles

FILES = ReportFiles(LAYOUT.results)
SAMPLES = [LAYOUT.samples(*job.names) for job in RUN.of_stage("score")]
FIGURES = [FILES.figures] if RUN.of_stage("figures") else []
LOAD_TESTS = [FILES.load_tests] if RUN.of_stage("loadtests") else []
EXPORTS = [job.receipt for stage in ("dataset", "lock") for job in RUN.of_stage(stage)]
all_results = after_plan([*FILES.fixed, *FIGURES, *SAMPLES, *LOAD_TESTS, *EXPORTS])


rule report:
    """Summarise the scores and compare the models, as data, as tables and as a page."""
    input:
        spec=lambda w: RUN.spec("report"),
        samples=after_plan([*SAMPLES, *LOAD_TESTS]),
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
            for name in TABLES
            for suffix in TABLE_FORMATS
        ],
        every_eval_ever=directory(FILES.every_eval_ever),
    log:
        LAYOUT.log("report"),
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        captions=CAPTIONS,
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"


rule figures:
    """Draw the charts for a paper."""
    input:
        spec=lambda w: RUN.spec("figures"),
        samples=after_plan([*SAMPLES, *LOAD_TESTS]),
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
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        captions=CAPTIONS,
        command=JOB,
    shell:
        "{params.command} {input.spec:q} {log:q}"
