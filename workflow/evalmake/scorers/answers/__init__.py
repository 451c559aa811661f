"""Read a response as a careful grader would. `docs/tasks.md` states the rules."""

from pkgutil import resolve_name
from typing import Any

from evalmake.scorers.answers.graded import Graded, Grader
from evalmake.scorers.answers.reasoning import after_reasoning
from evalmake.scorers.registry import SCORERS

__all__ = ["Graded", "Grader", "after_reasoning", "grader"]


def grader(name: str, **options: Any) -> Grader:
    """Return the grader that a scorer of short answers declares."""
    made: Grader = resolve_name(str(SCORERS[name].grader))(**options)
    return made
