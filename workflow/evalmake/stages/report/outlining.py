"""Work the report's outline out from the config, before any job runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.loading import Config
from evalmake.config.models import Model
from evalmake.config.selection import LAST
from evalmake.config.tasks import About
from evalmake.errors import ConfigError, suggest
from evalmake.models.sweeps.checkpoints import recorded_step
from evalmake.stages.report import sweeps
from evalmake.stages.report.names import SELECTED_ROW, checkpoints, table_rows
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.sweeps import Choice, Rows
from evalmake.system.digests import digest

# What tells one experiment's task from another's, and is the same in a lock and in an export.
_TELLING: dict[str, Any] = {
    "prompt": True,
    "instruction": True,
    "mode": True,
    "sampling": True,
    "fewshot": {"n"},
}


def outline_of(
    config: Config,
    entries: Mapping[str, str],
    skipped: list[str],
    folders: Mapping[str, Path],
    results: Path,
) -> Outline:
    """Return what the report needs to know of the config.

    `entries` has each model, with sweeps expanded, and the name of its entry in the config.
    `folders` has those that are on this machine.
    """
    experiment, report = config.experiment, config.experiment.report
    models = {name: experiment.models[entry] for name, entry in entries.items()}
    groups = {name: model.group for name, model in models.items()}
    steps = _recorded_steps(list(models), folders)
    runs = sweeps.training_runs(list(models), steps)
    choices = _choices(experiment, models, runs)
    rows = sweeps.with_selected_rows(table_rows(groups), choices)
    shown = sweeps.only_selected(rows, choices) if report.rows == "selected" else list(rows)
    if report.rows == "last":
        rows, shown = sweeps.with_last_rows(rows, runs, groups)
    _check_names(experiment, [*models, *rows])
    baseline = _baseline_row(config, rows, shown, entries)
    ablations = experiment.ablations()
    settings: dict[str, Any] = report.model_dump(exclude={"rows"}) | {
        "name": report.name or _default_name(experiment, results),
        "metrics": {t: own for t in experiment.tasks if (own := experiment.shown_metrics(t))},
        "averages": {n: list(map(experiment.reference, own)) for n, own in report.averages.items()},
    }
    return Outline(
        rows={row: own for row, own in rows.items() if row in shown or row == baseline},
        baseline=baseline,
        models={
            n: m.model_dump(include={"path", "citation", "license"}) for n, m in models.items()
        },
        tasks={
            name: task.model_dump(include={"prompt", *About.model_fields})
            | {"data": task.data.model_dump(exclude_none=True) if task.data else {}}
            for name, task in experiment.tasks.items()
        },
        every_row=rows,
        choices=choices,
        steps=steps,
        ablations=ablations,
        side_tasks=_side_tasks(experiment, choices, settings["averages"]),
        skipped=skipped,
        **settings,
    )


def _recorded_steps(models: Sequence[str], folders: Mapping[str, Path]) -> dict[str, int]:
    unnumbered = (name for name, own in checkpoints(models).items() if own.step is None)
    found = {name: recorded_step(str(folders[name])) for name in unnumbered if name in folders}
    return {name: step for name, step in found.items() if step is not None}


def _choices(
    experiment: Experiment, models: Mapping[str, Model], runs: Mapping[str, list[str]]
) -> list[Choice]:
    choices = []
    for run, own in runs.items():
        if candidates := [name for name in own if models[name].select]:
            model = models[candidates[0]]
            assert model.select
            by, metric = experiment.reference(model.select.by), model.select.metric
            is_last = by == LAST and by not in (*experiment.tasks, *experiment.report.averages)
            row = sweeps.selected_row(run, model.group)
            choices.append(Choice(run, row, candidates, None if is_last else by, metric))
    return choices


def _side_tasks(
    experiment: Experiment, choices: Sequence[Choice], averages: Mapping[str, list[str]]
) -> list[str]:
    """Return variants but the reference and, if only selected rows are shown, validation tasks."""
    side = [task for own in experiment.ablations().values() for task in list(own)[1:]]
    if experiment.report.rows == "selected":
        used = [c.by for c in choices if c.by]
        used += [task for name in used for task in averages.get(name, ())]
        if experiment.tasks.keys() - {*side, *used}:
            side += used
    named = experiment.report.metrics.keys() - {choice.by for choice in choices}
    return [task for task in dict.fromkeys(side) if task not in named]


def _default_name(experiment: Experiment, results: Path) -> str:
    """Return a name that new checkpoints leave as it is, and that other experiments do not have."""
    models = sorted({name.partition("@")[0] for name in experiment.models})
    tasks = {n: t.model_dump(mode="json", include=_TELLING) for n, t in experiment.tasks.items()}
    return digest(experiment.report.title, results.name, models, tasks)[:6]


def _check_names(experiment: Experiment, models: Sequence[str]) -> None:
    tasks = [*experiment.tasks, *experiment.ablations()]
    sweep_names = [name.partition("@")[0] for name in models]
    known = {
        "metrics": tasks,
        "labels": [*tasks, *experiment.report.averages, *sweep_names, *models],
    }
    for key, names in known.items():
        for name in getattr(experiment.report, key):
            family = name.partition("@")[0]
            if name not in names and (family not in names or key == "metrics"):
                hint = suggest(name, set(names))
                raise ConfigError(f"report.{key}: nothing is called '{name}'. {hint}")


def _baseline_row(
    config: Config, rows: Rows, shown: Sequence[str], entries: Mapping[str, str]
) -> str:
    """Return the row that `baseline` means: its own, its model's, or its sweep's only one."""
    if not (baseline := config.experiment.baseline):
        return next(row for row in rows if row in shown)
    for row in (baseline, baseline + SELECTED_ROW):
        if row in rows:
            return row
    for row, seeds in rows.items():
        if baseline in seeds:
            return row
    family = baseline.partition("@")[0]
    members = {name for name, entry in entries.items() if entry in (family, baseline)}
    own = [r for r, seeds in rows.items() if r.partition("@")[0] == family or members & {*seeds}]
    grouped = [choice for choice in own if choice.endswith(SELECTED_ROW)]
    for only in (grouped, [row for row in own if row in shown]):
        if baseline == family and len(only) == 1:
            return only[0]
    if members == {family}:
        problem = f"'{family}' has no checkpoints to choose from. Write `baseline: {family}`"
    else:
        hint = suggest(baseline, {*own, *members})
        problem = f"name one checkpoint, or give its sweep a `select`. {hint}"
    raise ConfigError(f"{config.where('baseline')}: {problem}")
