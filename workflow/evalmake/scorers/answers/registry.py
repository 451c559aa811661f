"""The graders by name. Each is imported when it is asked for, as it compiles many patterns."""

from importlib import import_module
from typing import Any

from evalmake.scorers.answers.graded import Grader

GRADERS = {
    "number": ("number", "NumberGrader"),
    "math": ("maths", "MathGrader"),
    "choice": ("choice", "ChoiceGrader"),
    "boolean": ("boolean", "BooleanGrader"),
    "text": ("text", "TextGrader"),
    "exact": ("literal", "ExactGrader"),
    "regex": ("literal", "RegexGrader"),
}


def grader(name: str, **options: Any) -> Grader:
    """Make a grader, which starts nothing yet. `config.scorers` has checked the arguments."""
    module, kind = GRADERS[name]
    made: Grader = getattr(import_module(f"evalmake.scorers.answers.{module}"), kind)(**options)
    return made
