"""Requests that arrive from another thread while an engine runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from evalmake.store.requests import Event, FirstToken, Request

_IDLE_S = 0.05


class Inbox:
    def __init__(self) -> None:
        self._queue: SimpleQueue[Iterable[Request] | None] = SimpleQueue()
        self._unanswered = 0

    def put(self, requests: Iterable[Request]) -> None:
        """Add requests, without blocking. The engine's thread reads them as it has room."""
        self._queue.put(requests)

    def close(self) -> None:
        self._queue.put(None)

    def answers(
        self, run: Callable[[Iterator[Request | None]], Iterator[Event]]
    ) -> Iterator[Event]:
        """Pass the requests to `run`, and yield its events until all is answered after `close`."""
        for event in run(self._requests()):
            if event is not None and not isinstance(event, FirstToken):
                self._unanswered -= 1
            yield event

    def _requests(self) -> Iterator[Request | None]:
        while True:
            with suppress(Empty):
                if (batch := self._queue.get(not self._unanswered, _IDLE_S)) is None:
                    return
                for request in batch:
                    self._unanswered += 1
                    yield request
                continue
            yield None
