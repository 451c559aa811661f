"""What the report and the figures are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evalmake.config.loading import Config
from evalmake.config.tasks import About
from evalmake.errors import ConfigError, suggest
from evalmake.stages.loadtests.spec import Gathered
from evalmake.stages.made import Made
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.names import table_rows
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.protocol import TaskProtocol
from evalmake.stages.steps import Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class ReportSpec:
    outline: Outline
    made: Made
    load_tests: Input[Gathered] | None
    protocols: dict[str, TaskProtocol]  # by task


@dataclass(frozen=True, slots=True)
class Reported:
    """The report stage's result. It is empty, since `ReportFiles` names what is written."""


REPORT = Stage("report", ReportSpec, Reported, "evalmake.stages.report.run:report", fails_job=True)
FIGURES = replace(REPORT, name="figures", entry_point="evalmake.stages.report.run:figures")


def add_report(graph: Graph, spec: ReportSpec) -> None:
    files = ReportFiles(graph.layout.results)
    graph.add(REPORT, (), spec, [*files.fixed, *_folder(files.every_eval_ever)])
    if spec.outline.figures:
        graph.add(FIGURES, (), spec, _folder(files.figures))


def _folder(path: Path) -> list[Path]:
    """Return a folder and the file in it by which Snakemake dates it."""
    return [path, path / ".snakemake_timestamp"]


def outline_of(config: Config, entries: Mapping[str, str], skipped: list[str]) -> Outline:
    """Return what the report needs to know of the config.

    `entries` has each model, with sweeps expanded, and the name of its entry in the config.
    """
    experiment = config.experiment
    models = {name: experiment.models[entry] for name, entry in entries.items()}
    rows = table_rows({name: model.group for name, model in models.items()})
    groups = [model.group for model in models.values() if model.group]
    sweeps = [name.partition("@")[0] for name in models]
    known = {
        "metrics": [*experiment.tasks],
        "labels": [*experiment.tasks, *sweeps, *models, *groups],
    }
    for key, names in known.items():
        for name in getattr(experiment.report, key):
            if name not in names and name.partition("@")[0] not in names:
                hint = suggest(name, names)
                raise ConfigError(f"report.{key}: nothing is called '{name}'. {hint}")
    return Outline(
        rows=rows,
        baseline=_baseline_row(config, rows, entries),
        models={
            n: m.model_dump(include={"path", "citation", "license"}) for n, m in models.items()
        },
        tasks={
            name: task.model_dump(include={"prompt", *About.model_fields})
            | {"data": task.data.model_dump(exclude_none=True) if task.data else {}}
            for name, task in experiment.tasks.items()
        },
        skipped=skipped,
        **experiment.report.model_dump(),
    )


def _baseline_row(config: Config, rows: Mapping[str, list[str]], entries: Mapping[str, str]) -> str:
    if not (baseline := config.experiment.baseline):
        return next(iter(rows))
    for row, seeds in rows.items():
        if baseline in seeds or (baseline == row and baseline in entries):
            return row
    entry = baseline.partition("@")[0]
    members = [name for name in entries if entries[name] in (entry, baseline)]
    if members == [entry]:
        problem = f"'{entry}' has no checkpoints to choose from. Write `baseline: {entry}`"
    else:
        problem = f"name one checkpoint. {suggest(baseline, members)}"
    raise ConfigError(f"{config.where('baseline')}: {problem}")
