"""The store's folder: its format version, and where each model's segments are."""

import json
import re
import secrets
from pathlib import Path
from typing import Any

from evalmake.errors import ConfigError, EvalmakeError
from evalmake.system.atomic import write_json

FORMAT_VERSION = 1


class Store:
    """The paths in a store. Opening one creates nothing, so it may be absent or read-only."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._format = root / "format.json"
        try:
            version = json.loads(self._format.read_bytes())["version"]
        except FileNotFoundError:
            return
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ConfigError(
                f"{self._format} cannot be read ({error}). If {root} is an evalmake store, "
                f'restore that file as {{"version": {FORMAT_VERSION}}}; if not, set `store`'
            ) from None
        if version != FORMAT_VERSION:
            raise ConfigError(
                f"the store {root} has format {version}, and this release reads format "
                f"{FORMAT_VERSION}. Upgrade evalmake, or set `store` to another folder"
            )

    def folder(self, identity: str) -> Path:
        """Return the folder of one model's records."""
        return self.root / "models" / identity

    def identities(self) -> list[str]:
        """Return the identity of each model that has a folder."""
        names = (path.name for path in self.root.glob("models/*"))
        return sorted(name for name in names if re.fullmatch("[0-9a-f]{32}", name))

    def segments(self, identity: str) -> list[Path]:
        """Return a model's segments, the files that hold its records, sorted by name."""
        return sorted(self.folder(identity).glob("*.jsonl"))

    def last_written(self, identity: str) -> float:
        """Return when a model last got a record or a saved part, in seconds since the epoch."""
        paths = [*self.segments(identity), *self.parts().segments(identity)]
        folders = (each.folder(identity) for each in (self, self.parts()))
        return max(path.stat().st_mtime for path in paths or filter(Path.exists, folders))

    def new_segment(self, identity: str) -> Path:
        """Return a path for a segment. Its name is random, so writers need no lock."""
        return self.folder(identity) / f"{secrets.token_hex(12)}.jsonl"

    def retractions(self, identity: str) -> Path:
        """Return the folder of lists of records that `evalmake forget` has marked as invalid."""
        return self.folder(identity) / "forgotten"

    def parts(self) -> "Store":
        """Return the store of unfinished answers. It is apart, so none is taken for a result."""
        return Store(self.root / "parts")

    def limits(self, identity: str) -> Path:
        """Return the folder that says under which `max_tokens` a model has been asked."""
        return self.root / "limits" / identity

    def about(self, identity: str) -> dict[str, Any]:
        """Return the note for people on what a model was. Nothing depends on it."""
        try:
            return dict(json.loads((self.folder(identity) / "model.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def admit(self, identity: str, about: dict[str, Any]) -> None:
        """Create the folder for a model's records. Modes and groups follow the umask and setgid."""
        try:
            self.folder(identity).mkdir(parents=True, exist_ok=True)
            if not self._format.exists():
                write_json(self._format, {"version": FORMAT_VERSION}, durable=True)
            if not self.about(identity):
                write_json(self.folder(identity) / "model.json", about)
        except OSError as error:
            raise unwritable(self.root, error) from None


class StoreError(EvalmakeError):
    """The store cannot be written, so there is no point in generating more."""


def unwritable(path: Path, error: OSError) -> StoreError:
    """Return the error to raise when a write to the store has failed."""
    return StoreError(
        f"cannot write to the store at {path}: {error.strerror}. What was stored is safe. "
        "Free some space or mend the permissions, and run again"
    )
