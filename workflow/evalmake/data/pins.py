"""Hub branches, each resolved to a commit once. They move only on `evalmake update`."""

import io
import json
from collections.abc import Iterable
from contextlib import redirect_stderr
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from evalmake.errors import ConfigError, EvalmakeError
from evalmake.system.atomic import write_text
from evalmake.system.digests import digest
from evalmake.system.layout import PINS

RepoKind = Literal["model", "dataset"]


@dataclass(frozen=True, slots=True)
class Pin:
    kind: RepoKind
    repo: str
    revision: str
    commit: str
    base: str | None = None  # that an adapter names
    base_revision: str | None = None
    matches: tuple[str, ...] = ()  # if the revision is a pattern. `commit` is then their digest


def is_pattern(text: str) -> bool:
    return any(wildcard in text for wildcard in "*?[")


def resolve(kind: RepoKind, repo: str, revision: str, *, use_cache: bool) -> Pin:
    """Ask the Hub where the revision points now. See `resolve_commit` for `use_cache`."""
    from evalmake.data.commits import matching_revisions, resolve_commit

    if kind == "model" and is_pattern(revision):
        matches = matching_revisions(repo, revision)
        return Pin(kind, repo, revision, digest(matches), matches=matches)
    commit = resolve_commit(repo, revision, kind, use_cache=use_cache)
    if kind == "dataset":
        return Pin(kind, repo, revision, commit)
    return Pin(kind, repo, revision, commit, *_adapter_base(repo, commit))


def _adapter_base(repo: str, commit: str) -> tuple[str | None, str | None]:
    """Return the base model and revision that an adapter names, or Nones for a whole model."""
    from huggingface_hub import snapshot_download

    try:
        # The model's own config comes too, so that there is a snapshot to find when offline.
        patterns = ["adapter_config.json", "config.json"]
        with redirect_stderr(io.StringIO()):  # It would draw progress bars for these few bytes.
            folder = Path(snapshot_download(repo, revision=commit, allow_patterns=patterns))
        file = folder / "adapter_config.json"
        config = json.loads(file.read_bytes()) if file.exists() else {}
    except Exception as error:
        raise EvalmakeError(f"{repo} cannot be fetched from the Hub: {error}") from None
    return config.get("base_model_name_or_path"), config.get("revision")


class Pins:
    """The pins of one working directory."""

    def __init__(self, read_only: bool = False) -> None:
        self._read_only = read_only
        try:
            listed = json.loads(PINS.read_bytes())["pins"]
            saved = [
                Pin(**pin | {"matches": tuple(dict(pin).get("matches", ()))}) for pin in listed
            ]
        except FileNotFoundError:
            saved = []
        except (ValueError, LookupError, TypeError):
            raise ConfigError(f"{PINS} is damaged. Restore it, or delete it to pin anew") from None
        self._pins = {(pin.kind, pin.repo, pin.revision): pin for pin in saved}
        self.used: set[Pin] = set()

    def get(self, kind: RepoKind, repo: str, revision: str | None) -> Pin:
        """Return the pin of a revision, making and saving it on first use."""
        name = (kind, repo, revision or "main")
        if name not in self._pins:
            if self._read_only:
                raise EvalmakeError(f"{repo} has not been pinned yet")
            self.move([resolve(*name, use_cache=True)])
        self.used.add(self._pins[name])
        return self._pins[name]

    def move(self, pins: Iterable[Pin]) -> None:
        """Save these pins in place of any earlier ones for the same revisions."""
        self._pins |= {(pin.kind, pin.repo, pin.revision): pin for pin in pins}
        saved = [asdict(pin) for _, pin in sorted(self._pins.items())]
        write_text(PINS, json.dumps({"version": 1, "pins": saved}, indent=2) + "\n")
