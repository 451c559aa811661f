"""Escape text for LaTeX, estimate how wide it will be, and break it into lines."""

import re
from functools import lru_cache
from unicodedata import east_asian_width

from evalmake.system.terminal import printable

SIZE_PT, SMALL_PT = 9, 7  # fixed, so that the widths hold whatever the document's own size is
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↓": r"$\downarrow$"}
    | {"±": r"$\pm$", "−": "$-$"}
    | {'"': r"\texttt{\char34}"}  # A bare one is a closing quote, or with babel an accent.
)
# Computer Modern at 9 points, in ems and rounded up. Times is narrower.
_EMS = {
    character: width
    for width, characters in {
        0.29: "!',.:;[]`il|",
        0.35: "fj- ",
        0.42: "I()rst",
        0.47: "cez",
        0.52: "$*/0123456789\\^ago{}~?↓",
        0.58: 'JkqvxySbdhnpu"',
        0.71: "ZLFEP",
        0.81: "BCTwRAHNUVXYD&+=@KOQG<>_±−",
        0.87: "#%m",
    }.items()
    for character in characters
}
_WIDEST = 1.07
_BOLD, _SMALL = 1.16, 1.12  # These fonts' letters are wider for their size.
_PIECES = re.compile(r"[^ _@,/+-]*[ _@,/+-]*")  # A line may end after any of them.


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))


def paragraph(text: str) -> str:
    """Return escaped prose, in which LaTeX may break a long name."""
    words = (wrapped(word, 90) for word in one_line(text).split(" "))
    prose = " ".join(r"\allowbreak{}".join(map(escaped, lines)) for lines in words)
    return prose.replace(" '", " `")  # an opening quote


@lru_cache(maxsize=65536)
def width(text: str, size: int = SIZE_PT, bold: bool = False) -> float:
    """Return a text's width in points. It errs on the wide side."""
    ems = sum(_EMS.get(c, 1.0 if east_asian_width(c) in "WF" else _WIDEST) for c in text)
    return ems * size * (_BOLD if bold else 1) * (_SMALL if size == SMALL_PT else 1)


@lru_cache(maxsize=65536)
def wrapped(text: str, most_pt: float, size: int = SIZE_PT) -> tuple[str, ...]:
    """Return a text as lines of at most this width, broken at spaces and marks where possible."""
    lines = [""]
    for piece in _PIECES.findall(text):
        for part in piece if width(piece.rstrip(), size) > most_pt else [piece]:
            if lines[-1] and width((lines[-1] + part).rstrip(), size) > most_pt:
                lines.append("")
            lines[-1] += part
    return tuple(line.strip() for line in lines)
