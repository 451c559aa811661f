"""What a caller gets for each prompt, in the order of the prompts."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evalmake.store import requests, token_logprobs
from evalmake.system.tables import Row

_MOST_WAITING = 4096  # prompts that may wait behind the first unanswered one


@dataclass(frozen=True, slots=True)
class Result:
    """One prompt's answer. With `n` above 1 it is the first sample, and `samples` has them all."""

    text: str
    tokens: list[int]  # empty from a server
    finish_reason: str  # "stop" or "length"; from a server, also "content_filter" or "refusal"
    prompt: str  # as the model saw it
    cached: bool
    logprobs: list[float] | None = None  # of each token, if `logprobs` was set
    samples: tuple["Result", ...] = field(default=(), repr=False)
    answered_by: str | None = None  # the model that a server's reply names


@dataclass(frozen=True, slots=True)
class Likelihood:
    """How likely a continuation is after its context."""

    logprob: float  # the sum over its tokens, in nats
    greedy: bool  # whether each of them was the likeliest token
    tokens: list[int]  # those that were scored
    prompt: str  # the context, as the model saw it
    cached: bool


def result_of(rows: list[Row]) -> Result:
    samples = tuple(map(_sample, rows))
    return replace(samples[0], samples=samples)


def likelihood_of(rows: list[Row]) -> Likelihood:
    (row,) = rows
    scored = row["tokens"][requests.parse_decoding(row["decoding"]).start :].tolist()
    return Likelihood(
        row["answer"].logprob, row["answer"].greedy, scored, row["prompt"], row["cached"]
    )


def _sample(row: Row) -> Result:
    answer = row["answer"]
    own = token_logprobs.unpack(answer.logprobs).own.tolist() if answer.logprobs else None
    return Result(
        answer.text,
        answer.tokens,
        answer.finish_reason,
        row["prompt"],
        row["cached"],
        own,
        answered_by=answer.answered_by,
    )


class PromptQueue:
    """Puts answers, which come in any order, back into the order of the prompts."""

    def __init__(self) -> None:
        self._waiting: deque[list[Row]] = deque()  # each prompt, as the rows of its samples
        self._unanswered: dict[str, list[Row]] = {}

    def admit(self, batches: Iterator[list[list[Row]]]) -> Iterator[list[Row] | None]:
        """Yield each batch's rows, and None for as long as too many prompts are waiting."""
        for prompts in batches:
            self._waiting += prompts
            rows = [row for samples in prompts for row in samples]
            for row in rows:
                self._unanswered.setdefault(row["key"].decode(), []).append(row)
            yield rows
            while len(self._waiting) >= _MOST_WAITING:
                yield None

    def answer(self, answer: requests.Result, cached: bool) -> Iterator[list[Row]]:
        """Put an answer in its rows, and yield the prompts whose turn has now come."""
        for row in self._unanswered.pop(answer.key, ()):
            row |= {"answer": answer, "cached": cached}
        # From the end, since the last sample is likely to be answered last.
        while self._waiting and all("answer" in row for row in reversed(self._waiting[0])):
            yield self._waiting.popleft()

    def prompt_of(self, key: str) -> str:
        return f"{self._unanswered[key][0]['prompt']!r:.80}"
