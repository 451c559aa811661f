"""The benchmark's files: downloading, checking and reading them."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError, some
from evalmake.system.atomic import replacing
from evalmake.system.layout import DOWNLOADS

COMMIT = "03db7c4310c651171627ab327a4830d75d6bb1d0"
BASE_URL = f"https://raw.githubusercontent.com/pfnet-research/pfgen-bench/{COMMIT}/data"
FINGERPRINT = "13581cc9df3fb849ec9293bcec2b03de1a48ecc2"  # `metadata_hash` in published results
QUESTIONS = "questions.jsonl"
QUESTIONS_SHA256 = "022bcec776c2ce8dcebee5895a37ed3b375bd86c0a440ae768f0d782ad911d9d"
REFERENCES = tuple(f"Q{number:02}.json" for number in range(1, 51))
_LOCAL = "copy the repository's data folder here, and give the task `data:` and `references:`"


def reference_paths(given: str | None) -> list[Path]:
    """Return the checked references, from the user's folder or else from a download."""
    folder = Path(given) if given else fetch_benchmark(DOWNLOADS)
    check_references(folder)
    return [folder / name for name in REFERENCES]


def fetch_benchmark(folder: Path) -> Path:
    """A subfolder of `folder` that holds `questions.jsonl` and the references, checked.

    Only what is missing is downloaded, from EVALMAKE_PFGEN_URL if that is set. Files that fail
    the check are downloaded once more if they were there already, and are never left behind.
    """
    target = folder / f"pfgen-{COMMIT[:12]}"
    base = (os.environ.get("EVALMAKE_PFGEN_URL") or BASE_URL).rstrip("/")
    names = [QUESTIONS, *REFERENCES]
    while True:
        missing = [name for name in names if not (target / name).is_file()]
        if missing:
            _download(base, missing, target)
        wrong = _wrong_files(target)
        if not wrong:
            return target
        for name in wrong:
            (target / name).unlink(missing_ok=True)
        if set(wrong) <= set(missing):
            what = QUESTIONS if QUESTIONS in wrong else "Q01.json to Q50.json"
            raise EvalmakeError(
                f"{base} did not give the {what} of pfgen-bench at commit {COMMIT[:7]}: the "
                f"checksum differs. Check EVALMAKE_PFGEN_URL and any proxy, or {_LOCAL}"
            )


def check_references(folder: Path) -> None:
    """Refuse a folder that does not hold the published Q01.json to Q50.json, byte for byte."""
    advice = f"Copy them from the folder data/ of pfgen-bench at commit {COMMIT[:7]}"
    if not folder.is_dir():
        raise EvalmakeError(
            f"pfgen's references: {folder} is not a folder of Q01.json to Q50.json. {advice}"
        )
    if missing := [name for name in REFERENCES if not (folder / name).is_file()]:
        raise EvalmakeError(f"pfgen's references in {folder} lack {some(missing)}. {advice}")
    if (found := fingerprint(folder)) != FINGERPRINT:
        raise EvalmakeError(
            f"pfgen's references in {folder} have the fingerprint {found}, not {FINGERPRINT}, "
            f"so scores would not compare with published ones. {advice}"
        )


def fingerprint(folder: Path) -> str:
    hashes = "".join(_sha1((folder / name).read_bytes()) for name in REFERENCES)
    return _sha1(hashes.encode())


def reference_files(folder: Path) -> dict[str, Path]:
    """Each file by its question's text, which is what joins answers to references."""
    files = [folder / name for name in REFERENCES if (folder / name).is_file()]
    return {read_reference(file)["question"]: file for file in files}


def read_reference(file: Path) -> dict[str, Any]:
    """A `question`, its `keywords` rules, and its `answers` by the letter of their set."""
    try:
        content = json.loads(file.read_bytes())
        return {key: content[key] for key in ("question", "keywords", "answers")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EvalmakeError(
            f"{file} is not one of pfgen's references ({error!r:.100}). Fetch it again"
        ) from None


def _sha1(content: bytes) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def _wrong_files(folder: Path) -> list[str]:
    """The fingerprint covers the references together, so it cannot say which one is wrong."""
    questions = hashlib.sha256((folder / QUESTIONS).read_bytes()).hexdigest()
    wrong = [] if questions == QUESTIONS_SHA256 else [QUESTIONS]
    return wrong if fingerprint(folder) == FINGERPRINT else [*wrong, *REFERENCES]


def _download(base: str, names: Iterable[str], folder: Path) -> None:
    from evalmake.data.url import download

    for name in names:
        with replacing(folder / name) as temporary:
            download(f"{base}/{name}", temporary, _LOCAL)
