"""The `exact` and `regex` scorers, which interpret nothing."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers.graded import Found, Graded, Grader, verdict

SEARCH_TIMEOUT_S = 2.0
MOST_TIMEOUTS = 30


@dataclass(frozen=True)
class ExactGrader(Grader):
    """The whole response is the answer."""

    ignore_case: bool = False
    strip: bool = True

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        answer = self._normalise(text)
        found = Found(answer, "whole") if answer else Found(None, "empty")
        return verdict(found, set(map(self._normalise, targets)).__contains__)

    def check_target(self, target: str) -> None:
        if not self._normalise(target):
            super().check_target(target)

    def _normalise(self, text: str) -> str:
        text = text.strip() if self.strip else text
        return text.casefold() if self.ignore_case else text


class RegexGrader(Grader):
    """The last match, or the `first`, is the answer; or of its groups, the first that took part.

    The `regex` library reads the patterns of `re`, and can also give a search up.
    """

    def __init__(self, pattern: str, ignore_case: bool = False, first: bool = False) -> None:
        self._pattern = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
        self._first = first
        self._exact = ExactGrader(ignore_case)
        self._timeouts = 0

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        try:
            answer = self._match(text)
        except (TimeoutError, MemoryError):
            self._timeouts += 1
            if self._timeouts < MOST_TIMEOUTS:
                return Graded(None, "timeout", "grader_failed", 0.0)
            raise EvalmakeError(
                f"The pattern {self._pattern.pattern!r} took over {SEARCH_TIMEOUT_S:g} s on"
                f" {MOST_TIMEOUTS} responses. Remove nested repeats such as (a+)+, or a leading .*"
            ) from None
        graded = self._exact.grade(answer, targets, choices)
        rule = "pattern" if graded.extracted else "no-match" if text.strip() else "empty"
        return Graded(graded.extracted, rule, graded.outcome, graded.score)

    def _match(self, text: str) -> str:
        matches = self._pattern.finditer(text, timeout=SEARCH_TIMEOUT_S)
        # A pattern such as `\d*` also matches nothing, at the very end.
        filled = (each for each in matches if each.end() > each.start())
        for match in filled if self._first else deque(filled, 1):
            return next((group for group in match.groups() or [match[0]] if group), "")
        return ""
