"""Check the tasks that `report.averages` and a model's `select` name."""

from collections.abc import Collection, Iterator

from evalmake.config.cells import is_chosen
from evalmake.config.experiment import Experiment
from evalmake.config.selection import LAST
from evalmake.config.yaml_file import Key
from evalmake.errors import suggest

Problem = tuple[Key, str]


def summary_problems(experiment: Experiment, places: Collection[Key]) -> Iterator[Problem]:
    """Yield each key that is wrong, and why. A task that this run only leaves out is no mistake."""
    tasks, averages = [*experiment.tasks, *experiment.ablations()], experiment.report.averages
    for name, own in averages.items():
        key = "report", "averages", name
        if name in tasks:
            yield key, "a task has this name too. Rename the average"
        for task in own:
            if task in averages and task not in tasks:
                yield key, f"'{task}' is an average. List its tasks, which then count equally"
            elif task not in tasks and ("tasks", task) not in places:
                yield key, f"no task is called '{task}'. {suggest(task, tasks)}"
        members = list(map(experiment.reference, own))
        if len(set(members)) < len(members):
            yield key, "it names one task twice"
        yield from ((key, problem) for problem in _unlike_scales(experiment, members))
    for name, model in experiment.models.items():
        by, known = model.select.by if model.select else LAST, [*tasks, *averages, LAST]
        if by not in known and ("tasks", by) not in places:
            yield ("models", name, "select"), f"no task is called '{by}'. {suggest(by, known)}"
        for task in map(experiment.reference, averages.get(by, [by])):
            if task in experiment.tasks and not model.runs(task):
                yield ("models", name, "select"), f"it needs {task} among the model's `tasks`"


def without_absent_tasks(experiment: Experiment) -> Experiment:
    """Return the experiment without the averages and selections whose tasks this run leaves out.

    Nor is anything selected from a sweep of which the run names only some checkpoints.
    """
    tasks, report = {*experiment.tasks, *experiment.ablations()}, experiment.report
    averages = {name: own for name, own in report.averages.items() if tasks.issuperset(own)}
    changes: dict[str, object] = {}
    if gone := report.averages.keys() - averages.keys():
        labels = {name: label for name, label in report.labels.items() if name not in gone}
        changes["report"] = report.model_copy(update={"averages": averages, "labels": labels})
    unselected = {
        name: model.model_copy(update={"select": None})
        for name, model in experiment.models.items()
        if model.select
        and not (model.select.by in (*tasks, *averages, LAST) and is_chosen(experiment, name))
    }
    if unselected:
        changes["models"] = experiment.models | unselected
        families = {*unselected, *(model.group for model in unselected.values())}
        family, at, rest = (experiment.baseline or "").partition("@")
        if family and family in families and (not at or rest.endswith("selected")):
            changes["baseline"] = None
    return experiment.model_copy(update=changes)


def _unlike_scales(experiment: Experiment, tasks: list[str]) -> Iterator[str]:
    """Yield a problem if the scorers' declarations already show that the scales differ."""
    metrics = {}  # of each task's first column, if that is known before anything is scored
    for task in (task for task in tasks if task in experiment.tasks):
        wanted = experiment.shown_metrics(task)[:1]
        declared = (m for scorer in experiment.tasks[task].scorer for m in scorer.info.metrics)
        if first := next((each for each in declared if wanted in ([], [each.name])), None):
            metrics[task] = first
    if len({metric.scale for metric in metrics.values()}) > 1:
        each = "; ".join(f"{task} gives {metric.name}" for task, metric in metrics.items())
        yield (
            f"its tasks are not on one scale: {each}. Average only rates, or only one metric. "
            "`report.metrics` chooses them"
        )
