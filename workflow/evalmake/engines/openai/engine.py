"""Keep a bounded number of requests in flight, each on a thread."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from queue import Empty, SimpleQueue

from evalmake.engines.interface import Workload
from evalmake.engines.openai.backoff import ask_with_retries
from evalmake.engines.openai.client import Client
from evalmake.engines.openai.options import Server
from evalmake.engines.stream import take_ready
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Event, FirstToken, Request

_POLL_S = 0.002
# The first request goes alone for this long, so that a server refuses a setting only once.
_HEAD_START_S = 2.0


def start(model: ResolvedModel, workload: Workload) -> "ServerEngine":
    return ServerEngine(model)


class ServerEngine:
    def __init__(self, model: ResolvedModel) -> None:
        self._server = server = Server.model_validate(model.options)
        self._clients = [Client(url, model.parts["served_name"], server) for url in server.base_url]
        self._closing, self._numbers = threading.Event(), count()
        self._alone_until: float | None = None  # on the monotonic clock
        self.made_by = {"engine": "openai", "device": "server", "gpus": 0}

    def swap_weights(self, model: ResolvedModel) -> None:
        raise EvalmakeError("a server's weights cannot be swapped")

    def add_adapter(self, folder: str) -> None:
        raise EvalmakeError("a server's adapters are models of their own. Name one as `path`")

    def run(self, requests: Iterable[Request | None]) -> Iterator[Event]:
        """Yield each outcome. After a fatal error, the answers in flight come before it."""
        events: SimpleQueue[Event | Exception] = SimpleQueue()
        stream = iter(requests)
        in_flight, ended, errors = 0, False, []
        while in_flight or not ended:
            room = self._room()
            if not ended:
                taken, ended = take_ready(stream, room - in_flight)
                in_flight += len(taken)
                if taken and self._alone_until is None:
                    self._alone_until = time.monotonic() + _HEAD_START_S
                for request in taken:
                    threading.Thread(target=self._ask, args=(request, events), daemon=True).start()
            event = None
            with suppress(Empty):
                event = events.get(timeout=0.1 if ended or in_flight == room else _POLL_S)
                if not isinstance(event, FirstToken):
                    in_flight -= 1
                    self._alone_until = 0.0
            if isinstance(event, Exception):
                errors.append(event)
                ended, event = True, None
                self._closing.set()
            yield event
        if errors:
            raise errors[0]

    def close(self) -> None:
        self._closing.set()
        for client in self._clients:
            client.close()

    def _room(self) -> int:
        """Return how many requests may be in flight now."""
        if self._alone_until is None or time.monotonic() < self._alone_until:
            return 1
        return self._server.concurrency * len(self._clients)

    def _ask(self, request: Request, events: SimpleQueue[Event | Exception]) -> None:
        first = next(self._numbers) % len(self._clients)
        clients = self._clients[first:] + self._clients[:first]
        on_first_token = cache(lambda: events.put(FirstToken(request.key)))
        retries = max(self._server.max_retries, len(clients) - 1)
        try:
            events.put(ask_with_retries(clients, request, retries, on_first_token, self._closing))
        except Exception as error:
            events.put(error)
