"""Count, for every character n-gram of some texts, the reference answers that contain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LONGEST = 10
Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Counts:
    """Each array has a row for each text, references first, and a column for each character."""

    gains: Integers  # the summed counts of the n-grams that end here for the first time
    trigrams: Integers  # the count of the three characters that start here


def code_points(texts: Sequence[str]) -> Integers:
    """A row for each text, padded with -1. The last column is all padding."""
    lengths = np.array([len(text) for text in texts])
    matrix = np.full((len(texts), lengths.max() + 1), -1, dtype=np.int64)
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = np.frombuffer(joined, dtype="<u4")
    return matrix


def count_ngrams(references: Sequence[str], others: Sequence[str]) -> Counts:
    """Count all lengths up to LONGEST with one sort each, and with no table of strings.

    An n-gram is a number, made of its last character and the rank of the rest among the
    (n-1)-grams. Its position fills the low bits, so sorting groups equal n-grams, and within a
    group orders them by text and then by place. There is no hashing, so the counts are exact.
    """
    matrix = code_points([*references, *others])
    width, characters = matrix.shape[1], matrix.ravel()
    place_bits, character_bits = characters.size.bit_length(), int(characters.max()).bit_length()
    assert 2 * place_bits + character_bits < 64, "too many texts at once"
    gains, trigrams = np.zeros_like(characters), np.zeros_like(characters)
    ends = np.flatnonzero(characters >= 0)
    ranks = np.zeros_like(ends)
    for length in range(1, LONGEST + 1):
        if not ends.size:
            break
        packed = np.sort((ranks << character_bits | characters[ends]) << place_bits | ends)
        ends = packed & ((1 << place_bits) - 1)
        texts, new = ends // width, _changes(packed >> place_bits)
        first_in_text, ranks = new | _changes(texts), np.cumsum(new) - 1
        counted = ranks[first_in_text & (texts < len(references))]
        counts = np.bincount(counted, minlength=ranks[-1] + 1)[ranks]
        gains[ends] += counts * first_in_text
        if length == 3:
            trigrams[ends - 2] = counts
        # What no reference contains cannot grow into something that one does.
        growing = (counts > 0) & (characters[ends + 1] >= 0)
        ends, ranks = ends[growing] + 1, ranks[growing]
    return Counts(gains.reshape(matrix.shape), trigrams.reshape(matrix.shape))


def _changes(values: Integers) -> NDArray[np.bool_]:
    return np.concatenate(([True], values[1:] != values[:-1]))
