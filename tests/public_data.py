"""Public benchmark data, which is not part of the repository."""

import json
import lzma
import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("EVALMAKE_TEST_DATA", CHECKOUT.parent / "shared" / "data"))


def public_file(name):
    """The path of a public data file. Skips the test where it is absent."""
    if not (FOLDER / name).exists():
        pytest.skip(f"public data: {name} is not in {FOLDER}")
    return FOLDER / name


def public_folder(name, folder):
    """Unpack a benchmark's files into a folder, as a task's `references` takes them."""
    folder.mkdir()
    for file in public_file(name).glob("*.xz"):
        (folder / file.stem).write_bytes(lzma.decompress(file.read_bytes()))
    return folder


def public_rows(name):
    with lzma.open(public_file(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
