"""Score responses by what a judge said of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import after_reasoning
from evalmake.scorers.judge.reading import VerdictReader
from evalmake.scorers.judge.rubric import judged_id
from evalmake.scorers.metric import means
from evalmake.scorers.scorer import UNREADABLE, Scored, Setup
from evalmake.system.tables import Row, read_table_rows

_YES_OR_NO = {"yes": 1.0, "no": 0.0, "correct": 1.0, "incorrect": 0.0}


class JudgeScorer:
    def __init__(self, setup: Setup) -> None:
        options, scale = setup.options, setup.options.get("scale")
        labels = None if scale else options.get("verdicts", _YES_OR_NO)
        scores = list(scale or labels.values())  # type: ignore[union-attr]
        self._reader, self._lowest = VerdictReader(labels, scale), float(min(scores))
        self._is_binary = not scale and set(scores) <= {0, 1}
        self._table = Path(str(setup.verdicts))
        self._rulings = read_table_rows(self._table, ["id", "prompt", "response", "refused"])
        self._read_ahead: dict[str, Row] = {}
        self._tags, self._unreadable, self._refused = setup.judge_tags, 0, 0
        self.columns: dict[str, pa.DataType] = {"judgement": pa.large_string()}
        is_rate = all(0 <= score <= 1 for score in scores)
        self.metrics = setup.metrics if is_rate else means("judge")

    @property
    def notices(self) -> list[str]:
        said = (
            f"{self._unreadable:,} of the judge's verdicts could not be read, and count as "
            f"{self._lowest:g}. Ask for a fixed form in the rubric, or raise its `max_tokens`"
        )
        notices = [said] if self._unreadable else []
        if self._refused:
            notices.append(
                f"{self._refused:,} of the judge's verdicts were filtered or refused by its "
                f"server, and count as {self._lowest:g}"
            )
        return notices

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for _, responses in batch:
            samples = [self._sample(row, self._ruling(judged_id(row))) for row in responses]
            yield Scored(samples, {"judge": fmean(sample["score"] for sample in samples)})

    def close(self) -> None:
        """Its table closes with the process."""

    def _ruling(self, wanted: str) -> Row:
        """Return the judge's first response with this id, reading no further than is needed."""
        while wanted not in self._read_ahead:
            if (ruling := next(self._rulings, None)) is None:
                raise EvalmakeError(
                    f"{self._table} has no verdict on {wanted}. Delete it, and run again"
                )
            self._read_ahead.setdefault(ruling["id"], ruling)
        return self._read_ahead.pop(wanted)

    def _sample(self, response: Row, ruling: Row) -> Row:
        sample = {"extracted": None, "score": self._lowest, "judgement": ruling["response"]}
        if response["answer"] is None:
            return sample | {"outcome": "unparsed", "rule": "unfinished-reasoning"}
        opening, closing = self._tags
        said = after_reasoning(ruling["response"], opening, closing, ruling["prompt"])
        if ruling["refused"]:
            self._refused += 1
            return sample | {"outcome": "grader_failed", "rule": "judge-refused"}
        if not (found := self._reader.read(said or "")):
            self._unreadable += 1
            return sample | {"outcome": "grader_failed", "rule": UNREADABLE}
        verdict, score, rule = found
        outcome = "graded" if not self._is_binary else "correct" if score else "wrong"
        return sample | {"extracted": verdict, "score": score, "outcome": outcome, "rule": rule}
