"""Score conversations: the task's scorers read the last answer, and the rest is counted."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import pyarrow as pa

from evalmake.scorers.metric import Metric, rates
from evalmake.scorers.samples_metrics import pass_all, pass_sizes
from evalmake.scorers.scorer import Scored, Scorer
from evalmake.stages.score.samples import MESSAGES
from evalmake.store import conversations as ends
from evalmake.system.tables import Row
from evalmake.tasks.conversation.messages import calls_of, transcript

_COUNTS = ("turns", "tool_calls")
_COLUMNS = {
    "conversation": pa.large_string(),
    **dict.fromkeys(_COUNTS, pa.int32()),
    "ended": pa.string(),
    MESSAGES: pa.large_string(),
}
_UNREPEATED = "unrepeated"
_NOTICES = {
    ends.MALFORMED: "ended with a malformed tool call, and have no answer. If the model's calls "
    "look right, check its `tool_format`",
    ends.FAILED: "were ended by an error of the environment or the chat template, and have no "
    "answer. Their `rule` has the error",
    ends.MAX_TURNS: "reached `max_turns`, and count as cut off. Raising it keeps the stored turns",
    ends.CONTEXT: "outgrew the model's context, and count as cut off",
    _UNREPEATED: "got another reply from the environment when they were replayed. It does not "
    "repeat itself, so later turns were generated again. Have it use only `row` and `seed`",
}


class ConversationScorer:
    """Wraps a task's scorers. Each item has at least `n` samples."""

    def __init__(self, scorer: Scorer, n: int) -> None:
        self._scorer, self._counts = scorer, Counter[str]()
        self._sizes = pass_sizes(n)[1:]
        self._outcomes: set[str | None] = set()
        self.columns = {**_COLUMNS, **scorer.columns}

    @property
    def metrics(self) -> list[Metric]:
        is_pass_or_fail = not self._outcomes & {"graded", None}
        return [
            *self._scorer.metrics,
            *rates(*(f"pass^{k}" for k in self._sizes if is_pass_or_fail)),
            *(Metric(name, "mean", name, higher_is_better=None) for name in _COUNTS),
        ]

    @property
    def notices(self) -> list[str]:
        counts = self._counts
        own = [
            f"{counts[kind]:,} of {counts['all']:,} conversations {text}"
            for kind, text in _NOTICES.items()
            if counts[kind]
        ]
        return [*self._scorer.notices, *own]

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for row in (row for _, responses in batch for row in responses):
            row["course"] = json.loads(row["conversation"])
            row["last_answer"] = _last_answer(row["course"])
        for scored in self._scorer.score(batch):
            samples = [self._completed(sample) for sample in scored.samples]
            right = sum(sample.get("outcome") == "correct" for sample in samples)
            values = {name: fmean(sample[name] for sample in samples) for name in _COUNTS}
            values |= {f"pass^{k}": pass_all(k, right, len(samples)) for k in self._sizes}
            yield Scored(samples, scored.values | values, scored.details)

    def close(self) -> None:
        self._scorer.close()

    def _completed(self, sample: Row) -> Row:
        course = sample["course"]
        ended, added = course["ended"], course["messages"][course["given"] :]
        self._counts.update({"all": 1, ended: 1, _UNREPEATED: _UNREPEATED in course})
        if ended in (ends.MALFORMED, ends.FAILED):
            for prefix in [
                key.removesuffix("outcome") for key in sample if key.endswith("outcome")
            ]:
                sample[f"{prefix}rule"] = f"{ended}: {course['error']}"
                sample[f"{prefix}outcome"] = "grader_failed" if ended == ends.FAILED else "unparsed"
        elif ended in ends.LIMITS and sample.get("outcome") == "truncated":
            sample["rule"] = ended
        self._outcomes.add(sample.get("outcome"))
        return sample | {
            "conversation": transcript(added),
            "turns": len(course["turns"]),
            "tool_calls": len(calls_of(added)),
            "ended": ended,
            MESSAGES: json.dumps(course["messages"], ensure_ascii=False),
        }


def _last_answer(course: Row) -> str | None:
    """Return the assistant's last text, or None if the conversation broke off before an answer."""
    last = course["messages"][-1]
    if course["ended"] in (ends.MALFORMED, ends.FAILED) or last["role"] != "assistant":
        return None
    is_still_reasoning = course["ended"] in ends.LIMITS and not last["content"]
    return None if is_still_reasoning and "tool_calls" not in last else str(last["content"])
