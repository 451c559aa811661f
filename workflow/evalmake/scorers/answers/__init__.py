"""Read a response as a careful grader would. `docs/tasks.md` states the rules."""

from evalmake.scorers.answers.graded import Graded, Grader
from evalmake.scorers.answers.reasoning import after_reasoning
from evalmake.scorers.answers.registry import grader

__all__ = ["Graded", "Grader", "after_reasoning", "grader"]
