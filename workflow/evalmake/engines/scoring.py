"""What engines share in answering likelihood requests."""

import math

from evalmake.store.requests import Failure, Likelihood, Request


def context_of(request: Request) -> list[int]:
    return request.tokens[: request.decoding.start]


def continuation_of(request: Request) -> list[int]:
    return request.tokens[request.decoding.start :]


def likelihood(key: str, logprob: float, greedy: bool) -> Likelihood | Failure:
    """Return the result for a log-probability, or a failure if that is not a number."""
    if math.isnan(logprob):
        return Failure(key, NOT_A_NUMBER)
    return Likelihood(key, max(logprob, -1e30), greedy)  # JSON has no infinity.


NOT_A_NUMBER = "the model's output is not a number. Check its weights, or use a wider `dtype`"
