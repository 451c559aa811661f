"""The names and shapes in a safetensors file, read without torch."""

import json
from collections.abc import Iterable
from pathlib import Path

from evalmake.errors import EvalmakeError

Shapes = dict[str, list[int]]
_MAX_HEADER_BYTES = 100_000_000  # the format's own limit


def read_header(path: Path) -> Shapes:
    """Return each tensor's shape. Raises unless the file is as long as its header says."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(8)
        length = int.from_bytes(start, "little")
        if start == b"version ":
            raise EvalmakeError(f"{path} is a Git LFS pointer, not weights. Run `git lfs pull`")
        try:
            header = json.loads(file.read(min(length, _MAX_HEADER_BYTES)))
            header.pop("__metadata__", None)
            end = max((tensor["data_offsets"][1] for tensor in header.values()), default=0)
            shapes = {name: tensor["shape"] for name, tensor in header.items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EvalmakeError(f"{path} is cut short, or is not a safetensors file") from None
    if size != 8 + length + end:
        raise EvalmakeError(
            f"{path} has {size:,} bytes, where its header says {8 + length + end:,}"
        )
    return shapes


def read_shapes(weights: Iterable[Path]) -> Shapes | None:
    """Return the shapes in a checkpoint's files, or None if its format does not list them."""
    shapes: Shapes = {}
    for path in weights:
        if path.suffix != ".safetensors":
            return None
        shapes |= read_header(path)
    return shapes
