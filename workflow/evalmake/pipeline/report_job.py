"""The report's jobs, and what is reported around a run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from evalmake.config.experiment import Experiment
from evalmake.config.tasks import About
from evalmake.errors import ConfigError, suggest
from evalmake.pipeline.job import Job
from evalmake.pipeline.sources import code_hash
from evalmake.stages.report.files import ReportFiles, remove
from evalmake.stages.report.names import table_rows
from evalmake.stages.report.outline import Outline
from evalmake.system.layout import Layout


def report_job(
    layout: Layout,
    experiment: Experiment,
    entries: Mapping[str, str],
    scores: Sequence[Job],
    load_tests: Sequence[Job],
) -> Job:
    """`entries` has each model in order, sweeps expanded, with the name of its config entry.

    The figures' job is among those it comes `after`, yet Snakemake runs the two side by side.
    """
    files, outline = ReportFiles(layout.results), outline_of(experiment, entries, scores)
    wanted = {"outline": asdict(outline), "code": code_hash("report")}
    figures = Job(
        layout, "figures", (), wanted, [*scores, *load_tests], outputs=_folder(files.figures)
    )
    outputs = [*files.fixed, *_folder(files.every_eval_ever)]
    after = [*scores, *load_tests, *[figures] * outline.figures]
    return Job(layout, "report", (), wanted, after, outputs=outputs)


def outline_of(
    experiment: Experiment, entries: Mapping[str, str], scores: Sequence[Job]
) -> Outline:
    models = {name: experiment.models[entry] for name, entry in entries.items()}
    rows = table_rows({name: model.group for name, model in models.items()})
    groups = [model.group for model in models.values() if model.group]
    known = {
        "metrics": [*experiment.tasks],
        "labels": [
            *experiment.tasks,
            *(name.partition("@")[0] for name in models),
            *models,
            *groups,
        ],
    }
    for key, names in known.items():
        for name in getattr(experiment.report, key):
            if name not in names and name.partition("@")[0] not in names:
                raise ConfigError(
                    f"report.{key}: nothing is called '{name}'. {suggest(name, names)}"
                )
    holders = (row for row, seeds in rows.items() if experiment.baseline in (row, *seeds))
    return Outline(
        cells=[[*job.names, job.recipe] for job in scores],
        rows=rows,
        baseline=next(holders, next(iter(rows))),
        models={
            n: m.model_dump(include={"path", "citation", "license"}) for n, m in models.items()
        },
        tasks={
            name: task.model_dump(include={"prompt", *About.model_fields})
            | {"data": task.data.model_dump(exclude_none=True)}
            for name, task in experiment.tasks.items()
        },
        has_load_tests=bool(experiment.loadtests),
        **experiment.report.model_dump(),
    )


def retire_report(job: Job) -> None:
    """Remove a report that the config no longer gives. Figures that it still gives are kept."""
    kept = any(each.stage == "figures" and each.current for each in job.after)
    figures = [ReportFiles(job.layout.results).figures, job.layout.receipt("figures")]
    for path in (*job.outputs, job.receipt, *([] if kept else figures)):
        remove(path)


def write_partial_report(job: Job, reasons: Mapping[tuple[str, str], str]) -> None:
    """Report the cells that did finish. `reasons` says why each other one did not."""
    from evalmake.stages.report.figures import write_figures
    from evalmake.stages.report.findings import analyse
    from evalmake.stages.report.outputs import write_report

    retire_report(job)
    layout, outline = job.layout, Outline(**job.wanted["outline"])
    findings = analyse(layout, outline, reasons)
    write_report(findings)
    if outline.figures:
        remove(layout.receipt("figures"))
        write_figures(findings, job.wanted["code"])


def _folder(path: Path) -> list[Path]:
    """Snakemake dates a folder by a file that it puts there."""
    return [path, path / ".snakemake_timestamp"]
