"""What the usual source of tasks declares."""

from evalmake.config.section import mistake
from evalmake.config.tasks import Task
from evalmake.tasks.registry import SourceInfo


def _check_task(task: Task) -> None:
    if (task.prompt is None) == (task.messages is None):
        raise ValueError('give either a `prompt`, such as "{{ question }}", or `messages`')
    if task.messages is not None and task.mode not in (None, "chat"):
        raise mistake("mode", "`messages` needs `mode: chat`")


SOURCE = SourceInfo(items="evalmake.tasks.templated.items:prepare", check_task=_check_task)
