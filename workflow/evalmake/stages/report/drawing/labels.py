"""Fit names into a chart. They wrap, and only very long ones are shortened."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from unicodedata import east_asian_width

from evalmake.system.terminal import printable

MOST_LINES = 3
_WORD = re.compile(r"[^-_@/, ]*[-_@/, ]+|[^-_@/, ]+")  # with the joint that ends it
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_NUMBER_ROOM = " #000"


def plain(text: str) -> str:
    """Return text that SVG can hold on one line."""
    return printable(" ".join(_DIRECTION_MARKS.sub("", text).split()))


def text_width(text: str) -> float:
    """Return a generous estimate of a label's width, since the reader's font is not known."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "@%mMW…" or east_asian_width(letter) in "WF":
        return 12
    return 4.4 if letter in " -.,:;/()fijlrtI" else 9 if letter.isupper() or letter == "w" else 7


def fitted_names(names: Sequence[str], width: float) -> list[list[str]]:
    """Return the lines of each name. Names that differ stay different.

    A name that is too long loses first the words that all names have, and then its middle. If two
    are then alike, each is followed by its number among the names.
    """
    names = [plain(name) for name in names]
    words = [_WORD.findall(name) for name in names]
    shared = set.intersection(*map(set, words)) if len(set(names)) > 1 else set()
    short = {
        name: name if _fits(name, width) else _without_middle(_without(own, shared), width)
        for name, own in zip(names, words, strict=True)
    }
    uses = Counter(short.values())
    return [
        wrapped(f"{short[name]} #{at}" if uses[short[name]] > 1 else short[name], width)
        for at, name in enumerate(names, 1)
    ]


def wrapped(text: str, width: float) -> list[str]:
    """Return the text in lines, broken after a joint such as `-` where there is one."""
    lines, room = [""], width
    for word in _WORD.findall(text):
        for piece in [word] if text_width(word) <= width else word:
            if text_width(piece.rstrip()) > room:
                lines, room = [*lines, ""], width
            lines[-1] += piece
            room -= text_width(piece)
    return lines


def _fits(text: str, width: float) -> bool:
    return len(wrapped(text, width)) <= MOST_LINES


def _without(words: Sequence[str], shared: set[str]) -> str:
    """Put an ellipsis for each run of shared words, but for the first word."""
    runs = groupby(words[1:], shared.__contains__)
    return words[0] + "".join("…" if is_shared else "".join(run) for is_shared, run in runs)


def _without_middle(text: str, width: float) -> str:
    half = min(len(text) // 2, int(width))
    form = text
    while half > 1 and not _fits(form + _NUMBER_ROOM, width):
        half -= 1
        form = f"{text[:half]}…{text[-half:]}"
    return form
