"""One request to vLLM: what to send, and what to make of its output."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from evalmake.store.requests import Event, Request

ONE_STEP = {"temperature": 0, "max_tokens": 1, "detokenize": False, "skip_clone": True}


class Call(Protocol):
    requests: list[Request]  # those that it helps to answer
    tokens: list[int]
    over: bool = False  # set by `take` to end it before vLLM does
    on_logprobs: Callable[[Any, Any], None] | None = None  # see `compat.tap_logprobs`

    def params(self) -> Any: ...

    def take(self, output: Any) -> Sequence["Event | Call"]:
        """Return what this output completes, and the calls that follow from it."""
