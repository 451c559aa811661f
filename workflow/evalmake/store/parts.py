"""Save answers that are still being generated, so that a later attempt can go on from them.

Each save adds one *part* to an answer: the tokens that are new since the last. The first part has
the request's key. Each later one's key is a hash of the part before, so parts of two attempts that
went different ways are never joined. All of them share the first half of the request's key.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evalmake.errors import EvalmakeError
from evalmake.store import token_logprobs
from evalmake.store.folder import Store, unwritable
from evalmake.store.index import KEY, Index, Keys
from evalmake.store.lines import encode_values, scan
from evalmake.store.requests import Unfinished
from evalmake.store.retractions import drop_spent, holders, retract
from evalmake.system.atomic import write_text
from evalmake.system.digests import digest

_SHARED_DIGITS = 16


@dataclass(frozen=True, slots=True)
class Saved:
    """All that is saved of one answer."""

    answer: Unfinished
    next_key: str  # of the part that would follow
    made_by: dict[str, Any]


class Parts:
    """One model's unfinished answers, as they were when `find` was first called."""

    def __init__(self, store: Store, identity: str) -> None:
        self._store, self._identity = store.parts(), identity
        self._index: Index | None = None

    def find(self, keys: Sequence[str]) -> dict[str, Saved]:
        """Return what is saved of the answers to these requests, up to any part that is lost."""
        index = self._index = self._index or Index(self._store, self._identity)
        if not len(index.keys):
            return {}
        found = {key: Saved(Unfinished(key, []), key, {}) for key in keys}
        growing = list(found)
        with suppress(EvalmakeError):  # Another job has deleted a file of spent parts.
            while growing:
                positions = index.find(np.array([found[key].next_key for key in growing], KEY))
                growing = [key for key, at in zip(growing, positions, strict=True) if at >= 0]
                for key, part in zip(
                    growing, index.records(positions[positions >= 0]), strict=True
                ):
                    found[key] = _extended(found[key], part)
        return {key: saved for key, saved in found.items() if saved.next_key != key}

    def save(
        self, answers: Iterable[tuple[Unfinished, Saved | None, dict[str, Any]]]
    ) -> list[Saved]:
        """Write one file with what each answer adds to its last save, and return the new saves.

        Each answer comes with that save, if it has one, and with a note of what made it.
        """
        lines, saves = [], []
        for answer, before, made_by in answers:
            key, start = (
                (before.next_key, _kept(answer, before.answer)) if before else (answer.key, 0)
            )
            part: dict[str, Any] = {"start": start, "tokens": answer.tokens[start:]}
            part |= {"retries": answer.retries, "made_by": made_by}
            if answer.logprobs:
                part["logprobs"] = token_logprobs.between(
                    answer.logprobs, start, len(answer.tokens)
                )
            lines.append(encode_values(key, part, time.time_ns()))
            saves.append(Saved(answer, _following(key, part), made_by))
        if lines:
            path = self._store.new_segment(self._identity)
            try:
                write_text(path, b"".join(lines).decode(), durable=True)
            except OSError as error:
                raise unwritable(path, error) from None
        return saves


def _kept(answer: Unfinished, before: Unfinished) -> int:
    """Return how many saved tokens an answer begins with: all, unless it was started again."""
    count = len(before.tokens)
    return count if answer.tokens[:count] == before.tokens else 0


def _following(key: str, part: dict[str, Any]) -> str:
    hashed = digest(key, part["start"], part["tokens"], part["retries"])
    return key[:_SHARED_DIGITS] + hashed[_SHARED_DIGITS:]


def _extended(saved: Saved, part: dict[str, Any]) -> Saved:
    before = saved.answer if part["start"] else Unfinished(saved.answer.key, [])
    logprobs = token_logprobs.joined(before.logprobs, part.get("logprobs"))
    answer = Unfinished(before.key, before.tokens + part["tokens"], logprobs, part["retries"])
    return Saved(answer, _following(saved.next_key, part), part["made_by"])


def parts_of(store: Store, identity: str, request_keys: Keys) -> Keys:
    """Return the keys of all the saved parts of these requests."""
    keys = Index(store.parts(), identity).keys
    shared = f"S{_SHARED_DIGITS}"
    return keys[np.isin(keys.astype(shared), request_keys.astype(shared))]


def forget_parts(store: Store, identity: str, request_keys: Keys) -> None:
    """Mark what is saved of these requests as invalid, so that their answers start again."""
    if keys := set(parts_of(store, identity, request_keys).tolist()):
        retract(store.parts(), identity, holders(store.parts(), identity, keys))


def spent_parts(store: Store, identity: str) -> set[bytes]:
    """Return the keys of the parts whose answers are finished."""
    return set(parts_of(store, identity, Index(store, identity).keys).tolist())


def delete_spent_files(store: Store, identity: str) -> None:
    """Delete each file of parts in which every answer is finished. The rest is for `prune`."""
    if not (segments := store.parts().segments(identity)):
        return
    spent = spent_parts(store, identity)
    for segment in segments:
        with suppress(OSError):  # It is another user's, or another job was quicker.
            if _holds_only(segment, spent):
                segment.unlink()
    with suppress(OSError):
        drop_spent(store.parts(), identity)


def _holds_only(segment: Path, keys: set[bytes]) -> bool:
    return all(line.key in keys for line in scan(segment) if line.key)
