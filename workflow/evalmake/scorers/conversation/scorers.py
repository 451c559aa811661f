"""Score a conversation by its environment's result, or by its calls.

A response has the conversation as `course`: what its record holds under `conversation`.
"""

import json
from collections.abc import Sequence
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import Graded
from evalmake.scorers.answers.accuracy import AccuracyScorer
from evalmake.scorers.answers.graders import graded_by_user
from evalmake.scorers.conversation.calls import expected_calls, mismatch
from evalmake.scorers.metric import Metric
from evalmake.system.tables import Row
from evalmake.tasks.conversation.messages import call_text, calls_of


class _NoGrader:
    """These scorers read more than a text, so they grade by themselves."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        """They have no options."""

    def check(self, item: Row) -> list[str]:
        return []

    def grade(self, text: str, item: Row, truncated: bool) -> Graded:
        return Graded(None, "no-conversation", "unparsed", 0.0)

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        return answers

    def close(self) -> None:
        """It holds nothing."""


class EnvironmentScorer(AccuracyScorer):
    grader_type = _NoGrader

    @property
    def metrics(self) -> list[Metric]:
        """Outcomes cannot be voted on, as answers can."""
        return [metric for metric in super().metrics if not metric.name.startswith("maj@")]

    def _grade(self, item: Row, row: Row) -> Graded:
        if "result" not in row["course"] or row["refused"]:
            return self._grader.grade("", item, False)
        try:
            if (result := row["course"]["result"]) is None:
                raise ValueError("the environment has no `result`, or that returned None")
            return graded_by_user(result, row["answer"] or "", "environment")
        except ValueError as error:
            return Graded(None, str(error), "grader_failed", 0.0)


class CallScorer(AccuracyScorer):
    grader_type = _NoGrader

    def _grade(self, item: Row, row: Row) -> Graded:
        try:
            targets = [expected_calls(target) for target in item["targets"]]
        except ValueError as error:
            raise EvalmakeError(f"item {item['id']}: {error}") from None
        course = row["course"]
        calls = calls_of(course["messages"][course["given"] :])
        # An answer that was cut off may have been about to make a call.
        if row["answer"] is None or (row["finish_reason"] == "length" and not calls):
            return Graded(None, "unfinished", "unparsed", 0.0)
        tools = {t["function"]["name"]: t["function"] for t in json.loads(item["for_scorer"])}
        faults = [mismatch(calls, target, tools) for target in targets]
        made = "\n".join(sorted(map(call_text, calls))) or "no call"
        if None in faults:
            return Graded(made, "calls-match", "correct", 1.0)
        return Graded(made, str(faults[0]), "wrong", 0.0)
