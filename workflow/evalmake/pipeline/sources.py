"""A hash of each stage's code, so that an upgrade redoes the cheap stages that it changes."""

import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from evalmake.bundle import PACKAGE

_LIBRARIES = {
    "render": ("transformers", "tokenizers"),
    "score": ("math-verify", "rouge-score", "nltk", "sacrebleu", "langdetect"),
}


@cache
def code_hash(stage: str) -> str:
    hasher = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("*.*")):
        if file.suffix != ".pyc":
            hasher.update(file.read_bytes())
    for library in _LIBRARIES.get(stage, ()):
        try:
            hasher.update(version(library).encode())
        except PackageNotFoundError:
            continue
    return hasher.hexdigest()[:16]
