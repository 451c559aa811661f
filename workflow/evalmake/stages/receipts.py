"""A step's receipt: what it was asked, what it found, and the files that it relies on."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter

from evalmake.system.atomic import write_json
from evalmake.system.file_hashes import Mark, mark
from evalmake.system.user_code import CodeFile

T = TypeVar("T")


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(record: object, exclude: set[str] | None = None) -> Any:
    """Return a typed record as JSON values."""
    return _adapter(type(record)).dump_python(record, mode="json", exclude=exclude)  # type: ignore[arg-type]


def from_json(kind: type[T], values: Any) -> T:
    record: T = _adapter(kind).validate_python(values)  # type: ignore[arg-type]
    return record


@dataclass
class Receipt:
    recipe: str  # a hash of the step's spec and of its stage's code
    stamp: str  # random, so that later steps can tell that this one was done again
    inputs: dict[str, str] = field(default_factory=dict)  # the stamp of each input's receipt
    handed_on: dict[str, Mark] = field(default_factory=dict)  # files that later steps read
    watched: dict[str, Mark] = field(default_factory=dict)  # other files that it depends on
    code: list[CodeFile] = field(default_factory=list)  # the user's code that it ran
    notices: list[str] = field(default_factory=list)
    error: str | None = None
    is_config_error: bool = False  # which stops the whole run
    is_inherited_error: bool = False  # from an earlier step
    is_unavailable: bool = False  # for want of deleted weights, so doing it again would not help
    result: Any = None  # as JSON values

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return from_json(cls, json.loads(path.read_bytes()))
        except (OSError, ValueError):
            return None

    def write(self, path: Path) -> None:
        write_json(path, to_json(self))

    @property
    def has_failed(self) -> bool:
        return bool(self.error) and not self.is_unavailable

    def spoiled_file(self) -> str | None:
        """Return a file whose change makes the result unfit for later steps, if there is one."""
        edited = (file.path for file in self.code if file.has_changed())
        return _changed(self.handed_on) or next(edited, None)

    def is_intact(self) -> bool:
        """Return whether the step did not fail, and all its files are as it left them."""
        return not (self.has_failed or self.spoiled_file() or _changed(self.watched))


def _changed(marks: dict[str, Mark]) -> str | None:
    return next((path for path, seen in marks.items() if mark(Path(path)) != seen), None)


def last_result(kind: type[T], path: Path) -> T | None:
    """Return whatever result a receipt holds, be it out of date. This is only for showing."""
    receipt = Receipt.read(path)
    try:
        return from_json(kind, receipt.result) if receipt else None
    except ValueError:
        return None
