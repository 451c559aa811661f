"""What a grader finds in a response, and its verdict."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from evalmake.errors import EvalmakeError


@dataclass(frozen=True, slots=True)
class Graded:
    """The verdict on one response.

    `extracted` is normalised, and is None if unparsed. `rule` names what found the answer, or why
    nothing did. A score that is neither 0 nor 1 has the outcome `graded`.
    """

    extracted: str | None
    rule: str
    outcome: Literal["correct", "wrong", "graded", "unparsed", "grader_failed"]
    score: float
    details: dict[str, object] = field(default_factory=dict)  # further keys of a user's scorer


class Grader(Protocol):
    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        """Compare the answer in a text with the targets, of which any may match.

        In a `truncated` text, only an answer that is stated, boxed or opened with counts.
        """

    def spell_number(self, number: str) -> str:
        """Return the target to compare with, for one that was a number in the data."""
        return number

    def check_target(self, target: str) -> None:
        """Raise EvalmakeError if no response could match this target."""
        if not target.strip():
            raise EvalmakeError(
                "The target is empty. Check the task's `target`, or set `scorer: none`."
            )

    def doubt(self, target: str) -> str | None:
        """A warning, if the target may mean something other than it is read as."""
        return None

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        """For each extracted answer, a key that equivalent answers share."""
        return answers

    def close(self) -> None:
        """Release whatever the grader holds."""
        return


@dataclass(frozen=True, slots=True)
class Found:
    """An answer, or with `value` None the reason that there is none.

    `also` holds the same answer as it was said again, such as 2 in "120 minutes, or 2 hours".
    A `tentative` answer yields to any other that is stated, even an earlier one.
    """

    value: str | None
    rule: str
    also: tuple[str, ...] = ()
    percent: bool = False
    tentative: bool = False


HEDGE = Found(None, "hedge")
# The rule of an answer such as 70.000, which only a task's `language` can settle.
TWO_READINGS_RULE = "two-readings"


def with_one_reading(number: str) -> str:
    """Return 3.125 as 3.1250, whose point no language takes for a mark between thousands."""
    return f"{number}0" if re.search(r"\.\d{3}$", number) else number


def verdict(found: Found, is_right: Callable[[str], bool]) -> Graded:
    """Report the reading that matched, so that one extracted string always has one score."""
    if found.value is None:
        return Graded(None, found.rule, "unparsed", 0.0)
    for reading in (found.value, *found.also):
        if is_right(reading):
            return Graded(reading, found.rule, "correct", 1.0)
    return Graded(found.value, found.rule, "wrong", 0.0)
