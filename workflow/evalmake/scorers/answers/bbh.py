"""Score BIG-Bench Hard: the `text` scorer, told what is particular to its 27 tasks."""

import json
import re
from collections.abc import Iterator, Sequence

from evalmake.scorers.answers.accuracy import AccuracyScorer
from evalmake.scorers.scorer import Scored
from evalmake.system.tables import Row

_OPTION = re.compile(r"^\([A-Z]\) (.*)", re.MULTILINE)
# In dyck_languages the answer may be a brace, so a box ends at the last brace of its line.
_BOX = re.compile(r"\\boxed\{(?:\\text(?:tt|bf)?\{(.{1,200})\}|(.{1,200}))\}")
_NOT_VALID = re.compile(r"\bnot (?:deductively |logically )?valid\b", re.IGNORECASE)


class BbhScorer(AccuracyScorer):
    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        return super().score(
            [
                (_with_choices(item), [_respelled(row, item["targets"][0]) for row in responses])
                for item, responses in batch
            ]
        )


def _with_choices(item: Row) -> Row:
    """Add the options that the question lists, so that one may be named by its text."""
    question = str(json.loads(item["fields"]).get("input", ""))
    return item | {"choices": _OPTION.findall(question.rpartition("Options:")[2])}


def _respelled(response: Row, target: str) -> Row:
    """Write an answer as the targets of its kind are written."""
    answer = response["answer"]
    if answer and target in ("valid", "invalid"):
        answer = _NOT_VALID.sub("invalid", answer)
    elif answer and not target.strip(")]}> "):
        answer = _BOX.sub(r"\nFinal answer: \1\2\n", answer).replace(r"\rangle", ">")
    return response | {"answer": answer}
