"""Score pfgen-bench: an item is a question, and a sample is its answer in one trial."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.free_text import graded
from evalmake.scorers.metric import Metric
from evalmake.scorers.pfgen.scores import Scores, score_answers
from evalmake.scorers.scorer import Scored
from evalmake.system.tables import Row
from evalmake.tasks.pfgen.references import REFERENCES, read_reference, reference_files

_PARTS = ("fluency", "truthfulness", "helpfulness")


def make(name: str, options: dict[str, Any], n: int) -> "PfgenScorer":
    return PfgenScorer(Path(options["references"]), options["mode"], n)


def cleaned(text: str, mode: str) -> str:
    """The answer that is scored. A chat model may repeat the examples' `A:` before it."""
    return (text if mode == "completion" else text.split("A:", 1)[-1]).strip()


class PfgenScorer:
    """`pfgen` counts only the `trials` that every question has. The other metrics count all."""

    def __init__(self, references: Path, mode: str, trials: int) -> None:
        self._folder, self._mode, self._trials = references, mode, trials
        self._files = reference_files(references)
        self._asked: set[str] = set()
        self.columns: dict[str, pa.DataType] = dict.fromkeys(_PARTS, pa.float64()) | {
            "length": pa.int32(),
            "missed_keywords": pa.list_(pa.string()),
        }
        self.metrics = [Metric(name, "mean", name) for name in ("pfgen", *_PARTS)]
        self.metrics.append(Metric("length", "mean", "length", higher_is_better=None))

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
            values = {name: fmean(row[name] for row in samples) for name in (*_PARTS, "length")}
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
    parts = {name: getattr(scores, name) for name in (*_PARTS, "missed_keywords")}
    return graded(response, answer, scores.average, "pfgen") | parts | {"length": len(answer)}
