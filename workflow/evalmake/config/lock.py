"""The `lock` section of results/lock.yaml: what a run from that file must find again."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from evalmake.config.section import Flag, Section
from evalmake.errors import EvalmakeError

LOCK_VERSION = 1
FIRST_RELEASE = "0.1.0"


class LockedCell(Section):
    decoding: dict[str, Any] = Field(default_factory=dict)  # for people: `requests` covers it
    requests: str | None = None  # a digest of the keys
    records: str  # a digest of the responses
    scores: str | None = None  # a digest of each item's values


class Lock(Section):
    version: int
    without_weights: Flag = False  # in an export, whose models have only their small files
    libraries: dict[str, str] = Field(default_factory=dict)
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)  # the parts of each identity
    tasks: dict[str, dict[str, str]] = Field(default_factory=dict)  # the hash of each file
    cells: dict[str, dict[str, LockedCell]] = Field(default_factory=dict)

    @field_validator("version")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version != LOCK_VERSION:
            raise ValueError(f"this release reads lock format {LOCK_VERSION}. Upgrade evalmake")
        return version


def differing(locked: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """Return the names whose values differ between the two mappings."""
    return [name for name in {**locked, **found} if locked.get(name) != found.get(name)]


def check_locked(locked: Mapping[str, Any] | None, found: Mapping[str, Any]) -> None:
    """Raise, naming each part that differs. Nothing is checked where nothing was locked."""
    if locked and (names := differing(locked, found)):
        parts = (f"{n} (locked {locked.get(n)!s:.12}, found {found.get(n)!s:.12})" for n in names)
        raise EvalmakeError(
            f"this differs from the lock: {', '.join(parts)}. Restore it, or delete the `lock` "
            "section to run with what is there"
        )
