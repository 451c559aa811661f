"""What the scorers of short answers declare."""

import re
from dataclasses import replace
from typing import Any

from evalmake.config.section import mistake
from evalmake.scorers.registry import FLAG, POSITIVE, STRING, ScorerInfo


def _check_pattern(options: dict[str, Any]) -> None:
    if "pattern" not in options:
        raise ValueError("write it as {name: regex, pattern: ...}")
    try:
        re.compile(options["pattern"])
    except re.error as error:
        raise mistake("pattern", f"not a regular expression: {error}") from None


NUMBER = ScorerInfo(
    grader="evalmake.scorers.answers.number:NumberGrader",
    options={"tolerance": replace(POSITIVE, least=0), "decimal_comma": FLAG},
    from_task=("language",),
    libraries=("babel",),
)
MATH = ScorerInfo(
    grader="evalmake.scorers.answers.maths:MathGrader",
    options={"timeout_s": POSITIVE},
    from_task=("language",),
    libraries=("math-verify", "babel"),
)
CHOICE = ScorerInfo(grader="evalmake.scorers.answers.choice:ChoiceGrader")
BOOLEAN = ScorerInfo(grader="evalmake.scorers.answers.boolean:BooleanGrader")
TEXT = ScorerInfo(grader="evalmake.scorers.answers.text:TextGrader", from_task=("language",))
BBH = ScorerInfo(make="evalmake.scorers.answers.bbh:BbhScorer", grader=TEXT.grader)
EXACT = ScorerInfo(
    grader="evalmake.scorers.answers.literal:ExactGrader",
    options={"ignore_case": FLAG, "strip": FLAG},
)
REGEX = ScorerInfo(
    grader="evalmake.scorers.answers.literal:RegexGrader",
    options={"pattern": STRING, "ignore_case": FLAG, "first": FLAG},
    check_options=_check_pattern,
)
