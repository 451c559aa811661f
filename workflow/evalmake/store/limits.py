"""Remember under which `max_tokens` a model was asked, to find the same request under another.

A key is a hash, so it does not tell its limit. Each limit that is used leaves an empty file, whose
name says which other settings it was used with.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from evalmake.store.folder import Store
from evalmake.store.requests import Decoding
from evalmake.system.digests import digest


class Limit(NamedTuple):
    tokens: int
    includes_prompt: bool = False  # when an answer may fill what its prompt leaves of the context

    def max_tokens(self, prompt_length: int) -> int:
        return self.tokens - prompt_length if self.includes_prompt else self.tokens


class Limits:
    """The limits that one model has been asked with, under one salt."""

    def __init__(self, store: Store, identity: str, salt: str, writes: bool = True) -> None:
        self._folder, self._salt, self._writes = store.limits(identity), salt, writes
        self._known: dict[str, set[Limit]] = defaultdict(set)
        for path in self._folder.glob("*-*-*"):
            with suppress(ValueError):  # Someone else's file.
                settings, kind, tokens = path.name.split("-")
                self._known[settings].add(Limit(int(tokens), kind == "total"))

    def of(self, decoding: Decoding) -> set[Limit]:
        """Return the limits that were used with these settings."""
        return self._known[_settings(self._salt, decoding)]

    def add(self, decoding: Decoding, limit: Limit) -> None:
        if limit in self.of(decoding):
            return
        self.of(decoding).add(limit)
        kind = "total" if limit.includes_prompt else "answer"
        if self._writes:
            with suppress(OSError):  # If anything is to be stored, that will say what is wrong.
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / f"{_settings(self._salt, decoding)}-{kind}-{limit.tokens}").touch()


@lru_cache(maxsize=4096)
def _settings(salt: str, decoding: Decoding) -> str:
    return digest(salt, replace(decoding, max_tokens=0).to_json())
