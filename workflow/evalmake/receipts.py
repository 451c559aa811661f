"""A job's receipt: what it was asked, what it found, and the files that it relies on.

A receipt is current while its recipe is the one wanted and those files are as the job left them.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.system.atomic import write_json

Receipt = dict[str, Any]


def mark(path: Path) -> list[int] | None:
    """Enough about a file or folder to tell that it was rewritten or removed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def watching(paths: Iterable[Path]) -> dict[str, list[int] | None]:
    return {str(path): mark(path) for path in paths}


def write_receipt(path: Path, recipe: str, findings: Receipt) -> None:
    write_json(path, {"watch": {}, **findings, "recipe": recipe})


def read_receipt(path: Path) -> Receipt:
    """The receipt, or an empty one if there is none to read."""
    try:
        receipt: Receipt = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return receipt


def require(path: Path) -> Receipt:
    """An earlier job's receipt. If that job failed, its error becomes the caller's."""
    receipt = read_receipt(path)
    if not receipt or "error" in receipt:
        raise EvalmakeError(receipt.get("error", f"{path} is missing. Run again to remake it"))
    return receipt


def is_current(receipt: Receipt, recipe: str) -> bool:
    """A failure is never current, so the next run tries again."""
    if receipt.get("recipe") != recipe or receipt.keys() & {"error", "retry"}:
        return False
    return all(mark(Path(path)) == seen for path, seen in receipt["watch"].items())
