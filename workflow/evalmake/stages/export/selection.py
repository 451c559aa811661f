"""Which of an item's samples go into a dataset. Each one that is left out is counted, once."""

from collections import Counter
from collections.abc import Sequence

from evalmake.stages.score.samples import MESSAGES
from evalmake.system.tables import Row


def correct(samples: Sequence[Row], left_out: Counter[str]) -> list[Row]:
    usable = _usable(samples, left_out)
    right = [sample for sample in usable if sample["outcome"] == "correct"]
    left_out["incorrect"] += len(usable) - len(right)
    return right


def pairs(samples: Sequence[Row], left_out: Counter[str]) -> list[tuple[Row, Row]]:
    """The best with the worst, the second best with the second worst, while their scores differ.

    No sample is used twice, so one lucky response cannot fill the dataset. Equal scores keep the
    order of sampling, which favours neither long nor short responses.
    """
    usable = _usable(samples, left_out)
    best = sorted(usable, key=lambda sample: -sample["score"])
    worst = sorted(usable, key=lambda sample: sample["score"])
    found = [(a, b) for a, b in zip(best, worst, strict=True) if a["score"] > b["score"]]
    left_out["unpaired"] += len(usable) - 2 * len(found)
    return found


def _usable(samples: Sequence[Row], left_out: Counter[str]) -> list[Row]:
    """The distinct samples whose score is a verdict on a whole response to the whole prompt."""
    distinct: dict[str, Row] = {}
    for sample in samples:
        text = sample.get(MESSAGES) or sample["response"].strip()
        faults = {
            "prompt_truncated": sample["prompt_truncated"],
            "truncated": sample["finish_reason"] == "length",
            "refused": sample["outcome"] == "refused",
            "unscored": score_of(sample) is None,
            "empty": not text,
            "duplicate": text in distinct,
        }
        if fault := next((name for name, found in faults.items() if found), None):
            left_out[fault] += 1
        else:
            distinct[text] = sample
    return list(distinct.values())


def score_of(sample: Row) -> float | None:
    """The 0 that a report counts for a grader's failure says nothing about the response."""
    return None if sample["outcome"] == "grader_failed" else sample["score"]
