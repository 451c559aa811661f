"""Which model runs on which task: a model's own `tasks`, and the run's `only`."""

from collections.abc import Collection, Iterable, Iterator

from evalmake.config.experiment import Experiment
from evalmake.config.lock import Lock
from evalmake.config.models import Model
from evalmake.config.report import Report
from evalmake.config.section import is_among
from evalmake.config.tasks import Task
from evalmake.config.yaml_file import Key
from evalmake.errors import suggest


def is_chosen(experiment: Experiment, model: str) -> bool:
    """Return whether `only` takes in a model, or a sweep's checkpoint."""
    return not experiment.only.models or is_among(model, experiment.only.models)


def tasks_of_entries(experiment: Experiment) -> dict[str, list[str]]:
    """Return each entry of `models` that the run needs, with the tasks that it is run on."""
    only = experiment.only
    sweeps = [name.rpartition("@")[0] for name in only.models]
    tasks = [name for name in experiment.tasks if not only.tasks or is_among(name, only.tasks)]
    cells = {
        name: [task for task in tasks if model.runs(task)]
        for name, model in experiment.models.items()
        if is_chosen(experiment, name) or name in sweeps
    }
    return {name: own for name, own in cells.items() if own}


def unknown_names(experiment: Experiment, places: Collection[Key]) -> Iterator[tuple[Key, str]]:
    """Yield each key that names a model or a task that does not exist, and what is wrong."""
    models, only = experiment.models, experiment.only
    tasks = _with_families(experiment.tasks)
    for name, model in models.items():
        for task in model.tasks or ():  # A later list of tasks may have left it out of this run.
            if task not in tasks and ("tasks", task) not in places:
                yield ("models", name, "tasks"), f"`tasks` has no '{task}'. {suggest(task, tasks)}"
    for task in (task for task in only.tasks if task not in tasks):
        yield ("only", "tasks"), f"no task is called '{task}'. {suggest(task, tasks)}"
    for name in only.models:
        if name not in _with_families(models) and name.rpartition("@")[0] not in models:
            yield ("only", "models"), f"no model is called '{name}'. {suggest(name, models)}"
    for name, test in experiment.loadtests.items():
        tested = models.get(test.model) or models.get(test.model.partition("@")[0])
        if (asked := experiment.tasks.get(test.task)) and asked.made_by.info.converses:
            yield ("loadtests", name, "task"), "a load test sends single requests, and no turns"
        if tested and not tested.runs(test.task):
            yield ("loadtests", name, "task"), f"it is not among the `tasks` of {test.model}"
    if not tasks_of_entries(experiment):
        key = ("only",) if only.models or only.tasks else ("models",)
        yield key, "there is nothing to run: the models' own `tasks` leave out all these tasks"


def is_needed(experiment: Experiment, key: Key) -> bool:
    """Return False for a key of a model or a task that this run leaves out."""
    cells = tasks_of_entries(experiment)
    needed = {"models": set(cells), "tasks": {task for own in cells.values() for task in own}}
    return len(key) < 2 or key[0] not in needed or key[1] in needed[key[0]]


def narrowed(experiment: Experiment) -> Experiment:
    """Return the experiment without the models and tasks that this run leaves out."""
    cells, only = tasks_of_entries(experiment), experiment.only
    tasks = {
        name: task.model_copy(update={"limit": only.limit} if only.limit else {})
        for name, task in experiment.tasks.items()
        if any(name in own for own in cells.values())
    }
    models = {name: _standing_alone(experiment, experiment.models[name], cells) for name in cells}
    for name in (name for name in models if models[name].tasks):
        models[name] = models[name].model_copy(update={"tasks": cells[name]})
    changes: dict[str, object] = {"models": models, "tasks": tasks}
    scorers = (scorer for task in tasks.values() for scorer in task.scorer)
    if judges := [scorer.judging.model for scorer in scorers if scorer.judging]:
        changes["judges"] = {
            name: _standing_alone(experiment, experiment.judge(name), cells).model_copy(
                update={"tasks": None} if experiment.judge(name).tasks else {}
            )
            for name in judges
        }
    if (report := _narrowed_report(experiment, models, tasks)) != experiment.report:
        changes["report"] = report
    if experiment.baseline and not _is_kept(experiment, experiment.baseline, models):
        changes["baseline"] = None
    if only.models or only.tasks or only.limit:
        changes["loadtests"] = {}
        changes["lock"] = experiment.lock and _narrowed_lock(experiment.lock, cells)
    return experiment.model_copy(update=changes)


def _is_kept(experiment: Experiment, baseline: str, models: dict[str, Model]) -> bool:
    """Return whether the run has the model, the sweep or the group that is the baseline."""
    families = {*_with_families(models), *(model.group for model in models.values() if model.group)}
    if not experiment.only.models:
        return baseline.partition("@")[0] in families
    return baseline in families or (is_among(baseline, models) and is_chosen(experiment, baseline))


def _standing_alone(experiment: Experiment, model: Model, kept: Collection[str]) -> Model:
    """Return the model with its base's path, if it names as its base one that is left out."""
    if model.base in kept or not (base := experiment.models.get(model.base or "")):
        return model
    revision = model.base_revision or base.revision
    return model.model_copy(update={"base": base.path, "base_revision": revision})


def _narrowed_report(
    experiment: Experiment, models: dict[str, Model], tasks: dict[str, Task]
) -> Report:
    """Return the report's settings, without those of the models and tasks that are left out."""

    def names(models: dict[str, Model], tasks: dict[str, Task]) -> set[str]:
        return {*_with_families([*models, *tasks]), *(m.group for m in models.values() if m.group)}

    gone, report = (
        names(experiment.models, experiment.tasks) - names(models, tasks),
        experiment.report,
    )
    changes = {
        key: {
            name: value for name, value in getattr(report, key).items() if not is_among(name, gone)
        }
        for key in report.model_fields_set & {"labels", "metrics"}
    }
    return report.model_copy(update=changes)


def _narrowed_lock(lock: Lock, cells: dict[str, list[str]]) -> Lock:
    kept = {
        model: {task: cell for task, cell in own.items() if task in cells.get(model, ())}
        for model, own in lock.cells.items()
    }
    return lock.model_copy(update={"cells": kept})


def _with_families(names: Iterable[str]) -> list[str]:
    """Return the names and, for one such as `sft@checkpoint-10`, also `sft`."""
    return list(dict.fromkeys(each for name in names for each in (name.partition("@")[0], name)))
