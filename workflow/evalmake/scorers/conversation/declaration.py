"""What the scorers of conversations declare."""

from typing import Any

from evalmake.config.tasks import Task
from evalmake.scorers.registry import ScorerInfo


def _check_environment(task: Task, options: dict[str, Any]) -> None:
    if not task.environment or task.environment.is_python:
        raise ValueError(
            "the environment scorer needs a class with a `result`, as `environment: file.py:Class`"
        )


def _check_tools(task: Task, options: dict[str, Any]) -> None:
    if task.tools is None and not task.environment:
        raise ValueError("the tool_calls scorer needs `tools`, or an `environment`")
    if task.target is None:
        raise ValueError('the tool_calls scorer needs the calls as `target`, such as "{{ calls }}"')


ENVIRONMENT = ScorerInfo(
    make="evalmake.scorers.conversation.scorers:EnvironmentScorer",
    check_task=_check_environment,
    needs_target=False,
)
TOOL_CALLS = ScorerInfo(
    make="evalmake.scorers.conversation.scorers:CallScorer",
    check_task=_check_tools,
    needs_target=False,
)
