"""Score pfgen-bench: an item is a question, and a sample is its answer in one trial."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.free_text import graded
from evalmake.scorers.pfgen.declaration import PARTS
from evalmake.scorers.pfgen.scores import Scores, score_answers
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row
from evalmake.tasks.pfgen.references import REFERENCES, read_reference, reference_files


def cleaned(text: str, mode: str) -> str:
    """The answer that is scored. A chat model may repeat the examples' `A:` before it."""
    return (text if mode == "completion" else text.split("A:", 1)[-1]).strip()


class PfgenScorer:
    """`pfgen` counts only the trials that every question has. The other metrics count all."""

    def __init__(self, setup: Setup) -> None:
        self._folder = Path(str(setup.references))
        self._mode, self._trials = setup.options.get("mode", ""), setup.n
        self._files = reference_files(self._folder)
        self._asked: set[str] = set()
        self.columns: dict[str, pa.DataType] = dict.fromkeys(PARTS, pa.float64()) | {
            "length": pa.int32(),
            "missed_keywords": pa.list_(pa.string()),
        }
        self.metrics = setup.metrics

    @property
    def notices(self) -> list[str]:
        if len(self._asked) == len(REFERENCES):
            return []
        return [
            f"only {len(self._asked)} of pfgen's {len(REFERENCES)} questions were asked, "
            "so the scores do not compare with the leaderboard's"
        ]

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for item, responses in batch:
            answers = [cleaned(row["answer"] or "", self._mode) for row in responses]
            scores = score_answers(answers, self._reference(item))
            samples = [_sample(*each) for each in zip(responses, answers, scores, strict=True)]
            values = {name: fmean(row[name] for row in samples) for name in (*PARTS, "length")}
            values["pfgen"] = fmean(row["score"] for row in samples[: self._trials])
            yield Scored(samples, values)

    def close(self) -> None:
        """It holds nothing."""

    def _reference(self, item: Row) -> dict[str, Any]:
        question = json.loads(item["fields"]).get("question")
        if not isinstance(question, str) or question not in self._files:
            raise EvalmakeError(
                f"item {item['id']}: {self._folder} has no references for the `question` "
                f"{question!r:.80}. pfgen scores only its own questions, unchanged"
            )
        self._asked.add(question)
        return read_reference(self._files[question])


def _sample(response: Row, answer: str, scores: Scores) -> Row:
    parts = {name: getattr(scores, name) for name in (*PARTS, "missed_keywords")}
    return graded(response, answer, scores.average, "pfgen") | parts | {"length": len(answer)}
