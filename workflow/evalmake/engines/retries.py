"""Draw an empty answer again, with a new seed, where a request asks for that."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace

from evalmake.engines.interface import Engine
from evalmake.store.keys import retry_seed
from evalmake.store.requests import REFUSED, Event, Failure, Generation, Request, Unfinished


def run_with_retries(engine: Engine, requests: Iterable[Request | None]) -> Generator[Event]:
    """Run requests, retrying empty answers in the same batch. Only the last try is yielded."""
    watched: dict[str, tuple[Request, int]] = {}  # with the retries made so far
    again: deque[Request] = deque()

    def stream() -> Iterator[Request | None]:
        for request in requests:
            if request and request.decoding.retry_empty:
                retries = request.begun.retries if request.begun else 0
                watched[request.key] = request, retries
                if retries:
                    request = replace(request, seed=retry_seed(request.seed, retries))
            yield request or (again.popleft() if again else None)
        while watched:
            yield again.popleft() if again else None

    for event in engine.run(stream()):
        if isinstance(event, Generation | Failure) and event.key in watched:
            request, retries = watched.pop(event.key)
            if isinstance(event, Generation):
                has_said = event.text.strip() or event.tool_calls
                is_empty = not has_said and event.finish_reason not in REFUSED
                if is_empty and retries < request.decoding.retry_empty:
                    watched[event.key] = request, retries + 1
                    seed = retry_seed(request.seed, retries + 1)
                    begun = Unfinished(event.key, [], retries=retries + 1)
                    again.append(replace(request, seed=seed, begun=begun))
                    continue
                event = replace(event, retries=retries or None)
        yield event
