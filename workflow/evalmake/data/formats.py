"""Which format a file is in, and what it is when it is not data at all."""

import re
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from evalmake.data import compression
from evalmake.errors import EvalmakeError, suggest

_TABLE = ("encoding", "delimiter", "header_line")
# Each format, with the settings that apply to it.
FORMATS = {
    "jsonl": ("encoding", "field"),
    "json": ("encoding", "field"),
    "csv": _TABLE,
    "tsv": _TABLE,
    "plain-tsv": _TABLE,
    "parquet": (),
    "xlsx": ("header_line", "sheet"),
}
_ALIASES = {"ndjson": "jsonl", "jsonlines": "jsonl", "tab": "tsv", "pq": "parquet", "xlsm": "xlsx"}
_BINARY = {"parquet": rb"PAR1[\x00-\x1f]", "xlsx": rb"PK\x03\x04"}
_NOT_DATA = {
    rb"version https://git-lfs": (
        "a Git LFS pointer, not the data. Run `git lfs pull`, or download the file itself."
    ),
    rb"(?is)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head)[\s>]": (
        "an HTML page, not data. Download the raw file, not the page that shows it."
    ),
    rb"\xd0\xcf\x11\xe0": (
        "an old or password-protected Office file. Save it as xlsx or CSV, without a password."
    ),
    rb"BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b|\xfd7zXZ|(?s:.{257})ustar(\x00| {2}\x00)": (
        "an archive, and only one file packed with gzip, bzip2, xz or zstd is read. Unpack it."
    ),
}


def choose_format(path: Path, stated: str | None) -> str:
    """Take the stated format, else the suffix, else the content; refuse what contradicts it."""
    head = next(compression.read_blocks(path), b"")[:4096]
    if not head:
        raise EvalmakeError(f"{path}: is empty, so it has no rows.")
    for pattern, problem in _NOT_DATA.items():
        if re.match(pattern, head):
            raise EvalmakeError(f"{path}: this is {problem}")
    name = _suffix(path) if stated is None else stated.lower()
    name = _ALIASES.get(name, name)
    if stated is not None and name not in FORMATS:
        raise EvalmakeError(f"{path}: unknown `format: {stated}`. {suggest(name, FORMATS)}")

    binary = next((each for each, magic in _BINARY.items() if re.match(magic, head)), None)
    if binary and name in FORMATS and name != binary:
        found = "Parquet data" if binary == "parquet" else "a workbook or another zip archive"
        raise EvalmakeError(f"{path}: found {found}, not {name}. Set `format: {binary}`.")
    if binary:
        return binary
    if name in _BINARY:
        raise EvalmakeError(
            f"{path}: starts with {head[:20]!r}, so it is not {name}. "
            f"Set `format:` to one of {', '.join(FORMATS)}."
        )

    is_json = re.match(r'\s*(\[\s*)?\{\s*"', webencodings.decode(head, "utf-8")[0])
    if is_json and stated is None and name in ("csv", "tsv"):
        raise EvalmakeError(f"{path}: found JSON, not {name}. Set `format: json`.")
    if name in FORMATS:
        return name
    if is_json:
        return "json"
    if name == "txt":
        return "csv"
    raise EvalmakeError(
        f"{path}: neither its name nor its content tells the format. "
        f"Set `format:` to one of {', '.join(FORMATS)}."
    )


def _suffix(path: Path) -> str:
    if path.suffix.lower() in compression.SUFFIXES:
        path = Path(path.stem)
    return path.suffix.lower().removeprefix(".")
