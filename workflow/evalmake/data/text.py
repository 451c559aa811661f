"""The text of a data file. CRLF and CR become LF, so that a prompt is the same on every system."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from evalmake.data import limits
from evalmake.data.compression import read_blocks
from evalmake.errors import EvalmakeError

# Python has these codecs, but no editor saves in them, and some decode to lone surrogates.
_NOT_FOR_FILES = {"utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode"}
_HINT = (
    "Save the file as UTF-8, or name its encoding: `encoding: cp1252` is usual for Western "
    "European Windows, and others are cp1250, cp1251, cp932, gb18030, mac_roman and utf-16-le."
)


def read_text(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield the text in pieces, as its byte-order mark says, else as `encoding`, else as UTF-8."""
    decoder = webencodings.IncrementalDecoder(_named(path, encoding or "utf-8"), errors="strict")
    newlines, line = io.IncrementalNewlineDecoder(decoder, translate=True), 1
    try:
        for index, block in enumerate(chain(read_blocks(path), [b""])):
            text = newlines.decode(block, final=not block)
            # No text starts with zero bytes, though they decode without an error.
            if index == 0 and "\0" in text[: 4 if encoding else 4096]:
                raise UnicodeError("it has zero bytes")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line += len(re.findall("\r\n?|\n", before))
        raise EvalmakeError(
            f"{path}, line {line}: the byte 0x{error.object[error.start]:02x} is not "
            f"{decoder.encoding.name} text. {_HINT}"
        ) from error
    except UnicodeError as error:
        raise EvalmakeError(f"{path}: is not {decoder.encoding.name} ({error}). {_HINT}") from error


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield each line with its line end, and refuse one that is longer than a row may be."""
    number, unfinished = 1, ""
    for text in read_text(path, encoding):
        *lines, unfinished = (unfinished + text).split("\n")
        if len(lines[0] if lines else unfinished) > limits.MAX_ROW_CHARS:  # Others are in `text`.
            raise limits.row_too_long(path, f"line {number}")
        number += len(lines)
        # Files that were joined with `cat` have a byte-order mark at each seam.
        yield from (line.removeprefix("\ufeff") + "\n" for line in lines)
    if unfinished:
        yield unfinished.removeprefix("\ufeff")


def _named(path: Path, name: str) -> webencodings.Encoding:
    """Return the encoding that Python knows by this name."""
    try:
        "a".encode(name)  # It fails for codecs that are not for text, such as hex.
        if (codec := codecs.lookup(name)).name not in _NOT_FOR_FILES:
            return webencodings.Encoding(codec.name, codec)
    except (LookupError, ValueError):
        pass
    raise EvalmakeError(f"{path}: unknown `encoding: {name}`. {_HINT}")
