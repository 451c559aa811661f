"""Read a stream of requests, in which None means that there is no other just now."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from evalmake.engines.scoring import context_of
from evalmake.store.requests import Request

T = TypeVar("T")


def by_context(requests: Iterable[Request | None]) -> Iterator[list[Request] | None]:
    """Group neighbouring likelihood requests that share a context. Any other comes alone."""
    group: list[Request] = []
    for request in requests:
        if group and not (request and _siblings(group[0], request)):
            yield group
            group = []
        if request is None or request.decoding.start is None:
            yield [request] if request else None
        else:
            group.append(request)
    if group:
        yield group


def _siblings(first: Request, other: Request) -> bool:
    alike = (first.decoding.start, first.adapter) == (other.decoding.start, other.adapter)
    return alike and context_of(first) == context_of(other)


def take_ready(stream: Iterator[T | None], most: int) -> tuple[list[T], bool]:
    """Return up to `most` values that are ready now, and whether the stream has ended."""
    taken: list[T] = []
    for _ in range(most):
        try:
            value = next(stream)
        except StopIteration:
            return taken, True
        if value is None:
            break
        taken.append(value)
    return taken, False
