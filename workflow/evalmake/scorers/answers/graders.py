"""A scorer's declared grader and a user's function, behind one call."""

import json
import math
from collections.abc import Sequence
from typing import Any, Protocol, SupportsFloat

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import Graded, grader
from evalmake.system.tables import Row
from evalmake.system.user_code import describe, load_function


class ItemGrader(Protocol):
    def check(self, item: Row) -> list[str]:
        """Raise if no response could match the item's target. Return any doubts about it."""

    def grade(self, text: str, item: Row, truncated: bool) -> Graded: ...

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        """For each extracted answer, a key that equivalent answers share."""

    def close(self) -> None: ...


class DeclaredGrader:
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._grader = grader(name, **options)

    def check(self, item: Row) -> list[str]:
        targets = self._targets(item)
        try:
            for target in targets:
                self._grader.check_target(target)
        except EvalmakeError as error:
            raise EvalmakeError(f"item {item['id']}: {error}") from None
        return [doubt for target in targets if (doubt := self._grader.doubt(target))]

    def grade(self, text: str, item: Row, truncated: bool) -> Graded:
        return self._grader.grade(text, self._targets(item), item["choices"], truncated)

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        return self._grader.votes(answers)

    def close(self) -> None:
        self._grader.close()

    def _targets(self, item: Row) -> list[str]:
        numbers = item.get("number_targets") or ()
        return [self._grader.spell_number(t) if t in numbers else t for t in item["targets"]]


class FunctionGrader:
    """Calls `function(response, target, row, **options)`. See docs/tasks.md."""

    def __init__(self, reference: str, options: dict[str, Any]) -> None:
        self._function, self._options = load_function(reference), options

    def check(self, item: Row) -> list[str]:
        """Only the function knows which targets it takes."""
        return []

    def grade(self, text: str, item: Row, truncated: bool) -> Graded:
        targets = item["targets"]
        target = targets[0] if len(targets) == 1 else targets or None
        try:
            verdict = self._function(text, target, json.loads(item["fields"]), **self._options)
            return graded_by_user(verdict, text, "function")
        except Exception as error:
            return Graded(None, describe(error), "grader_failed", 0.0)

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        return answers

    def close(self) -> None:
        """It holds nothing."""


def graded_by_user(verdict: Any, text: str, rule: str) -> Graded:
    """Read a score, or a mapping with one, that was given to a text. Raises ValueError."""
    parts = verdict if isinstance(verdict, dict) else {"score": verdict}
    score = _score(parts)
    details = {key: value for key, value in parts.items() if key not in ("score", "extracted")}
    if score is None:
        return Graded(None, rule, "unparsed", 0.0, details)
    extracted = parts.get("extracted", text.strip())
    answer = None if extracted is None else str(extracted)
    if score == 0:
        return Graded(answer, rule, "unparsed" if answer is None else "wrong", 0.0, details)
    return Graded(answer, rule, "correct" if score == 1 else "graded", score, details)


def _score(parts: dict[str, Any]) -> float | None:
    if "score" not in parts:
        raise ValueError(f"the returned dict needs a 'score', but has {list(parts)!r:.60}")
    score = parts["score"]
    if score is not None and not (isinstance(score, SupportsFloat) and math.isfinite(score)):
        raise ValueError(f"the score must be a number, True, False or None, but is {score!r:.40}")
    return None if score is None else float(score)
