"""Files that appear whole or not at all."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_leases: list[Path] = []


def write_only_while_exists(lease: Path) -> None:
    """Have this process end, rather than replace any more files, once that file is gone."""
    _leases.append(lease.absolute())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place if the block succeeds.

    `tempfile` is avoided because its files are private whatever the umask says.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield temporary
        if not all(lease.exists() for lease in _leases):
            raise SystemExit("A later run has taken over from this job")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = False) -> None:
    """Write a file atomically. If `durable`, sync it first, so that a power cut cannot empty it."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.write(text)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_json(path: Path, value: object, durable: bool = False) -> None:
    write_text(path, json.dumps(value) + "\n", durable)
