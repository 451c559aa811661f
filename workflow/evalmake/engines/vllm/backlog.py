"""The calls that vLLM has been given, and whether it should be given more."""

from collections import deque
from typing import Any

from evalmake.engines.appetite import Appetite
from evalmake.engines.vllm import compat
from evalmake.engines.vllm.calls import Call

_MOST_IN_FLIGHT = 4096  # enough to keep the batch full
_MOST_WAITING_TOKENS = 2_000_000  # vLLM holds a copy of each prompt, as Python integers.
_LEAST_WAITING = 16


class Backlog:
    def __init__(self, engine: Any, shares_work: bool) -> None:
        self._engine = engine
        self._appetite = Appetite(_LEAST_WAITING) if shares_work else None
        self.calls: dict[str, Call] = {}  # by the name that its outputs carry
        self.inner_ids: dict[str, str] = {}  # vLLM's own names for them
        self._waiting: deque[tuple[str, int]] = deque()  # with their lengths. vLLM goes in order.
        self._waiting_tokens = 0

    def add(self, name: str, inner_id: str, call: Call) -> None:
        self.calls[name], self.inner_ids[name] = call, inner_id
        self._waiting.append((inner_id, len(call.tokens)))
        self._waiting_tokens += len(call.tokens)

    def remove(self, name: str) -> None:
        del self.calls[name], self.inner_ids[name]

    def has_room(self) -> bool:
        while self._waiting and compat.has_begun(self._engine, self._waiting[0][0]):
            self._waiting_tokens -= self._waiting.popleft()[1]
            if self._appetite:
                self._appetite.note()
        if self._appetite and len(self._waiting) >= self._appetite.most_waiting():
            return False
        return len(self.calls) < _MOST_IN_FLIGHT and self._waiting_tokens < _MOST_WAITING_TOKENS
