"""What conversations declare as a source of tasks."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evalmake.config.section import mistake
from evalmake.config.tasks import ItemSettings, Task
from evalmake.tasks.registry import SourceInfo, SourcePlan

if TYPE_CHECKING:
    from evalmake.config.experiment import Experiment
    from evalmake.data.pins import Pins


def check_task(task: Task) -> None:
    has_opening = task.prompt is not None or task.messages is not None
    if task.prompt is not None and task.messages is not None:
        raise ValueError("give either a `prompt` or `messages`")
    if not has_opening and task.turns is None:
        raise ValueError('give a `prompt`, such as "{{ question }}", or `messages`, or `turns`')
    if not has_opening and task.fewshot and task.fewshot.n:
        raise mistake("fewshot", "needs a `prompt`. The `turns` then follow that")
    if task.turns is not None and task.tools is not None and not task.environment:
        raise mistake("tools", "with `turns`, calls need an `environment` that answers them")
    if task.tools is not None and task.environment and task.environment.is_python:
        raise mistake("tools", "`environment: python` brings its own tool, and answers no other")
    if task.kind != "generate":
        raise mistake("scorer", f"the {task.kind} scorer generates nothing, so it has no turns")
    if task.budgets:
        raise mistake("budgets", "a conversation cannot be scored at lower token limits")


def runs_model_code(task: Task) -> bool:
    return bool(task.environment and task.environment.is_python)


SOURCE = SourceInfo(
    items="evalmake.tasks.conversation.items:prepare",
    check_task=check_task,
    runs_model_code=runs_model_code,
    converses=True,
)


def published_source(items: str, download: str) -> SourceInfo:
    """Return the declaration of a benchmark that has a `published.Published`."""

    def check(task: Task) -> None:
        for key in ("data", "fewshot"):
            if getattr(task, key):
                raise mistake(
                    key, f"{task.made_by.name} takes none. For local files, set `references`"
                )
        check_task(task)

    def plan(experiment: "Experiment", name: str, _: "Pins") -> SourcePlan:
        keys = set(ItemSettings.model_fields)
        task = experiment.tasks[name].model_dump(mode="json", include=keys, exclude_none=True)
        return SourcePlan({"name": name, "task": task}, {"source": task["source"]})

    return replace(
        SOURCE, items=items, download=download, check_task=check, plan=plan, needs_data=False
    )
