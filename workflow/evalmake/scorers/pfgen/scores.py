"""Score answers to one question, with the benchmark's own rounding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalmake.scorers.pfgen.keywords import helpfulness
from evalmake.scorers.pfgen.length import FREE, READ, discount
from evalmake.scorers.pfgen.ngrams import Integers, code_points, count_ngrams
from evalmake.system.tables import batched

_SKIPPED = [ord(character) for character in "^$、。・「」『』（）【】［］〈〉《》"]
_FULL_CREDIT = 200  # for a trigram that one reference in this many contains
_AT_ONCE = 1000  # answers; it bounds memory, and the bits that a position takes
Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Scores:
    """Fluency and truthfulness are means over the question's reference sets."""

    average: float
    fluency: float
    truthfulness: float
    helpfulness: float
    missed_keywords: list[str]


def score_answers(answers: Sequence[str], reference: Mapping[str, Any]) -> Iterator[Scores]:
    """Score each answer exactly as given. `reference` is from `references.read_reference`."""
    sets = list(reference["answers"].values())
    for some in batched(answers, _AT_ONCE):
        shares = np.array([_against(some, references) for references in sets]) / len(sets)
        for answer, parts in zip(some, shares.transpose(2, 1, 0).tolist(), strict=True):
            fluency, truthfulness = (fsum(round(share, 6) for share in part) for part in parts)
            helpful, missed = helpfulness(answer, reference["keywords"])
            helpful = round(helpful, 5)
            average = round(fsum([fluency, truthfulness, helpful]) / 3, 5)
            yield Scores(average, fluency, truthfulness, helpful, missed)


def _against(answers: Sequence[str], references: Sequence[str]) -> tuple[Floats, Floats]:
    """Each answer's fluency and truthfulness by one reference set."""
    size = len(references)
    marked = [f"^{answer}$"[: READ + 2] for answer in answers]
    counts = count_ngrams(references, [*(answer[:READ] for answer in answers), *marked])
    totals = np.cumsum(counts.gains[: -len(marked)], axis=1)
    raw = (totals * discount(np.arange(1, totals.shape[1] + 1))).max(axis=1)
    fluency = raw[size:] / (fsum(raw[:size]) / size)
    return fluency, _truthfulness(code_points(marked), counts.trigrams[-len(marked) :], size)


def _truthfulness(characters: Integers, trigrams: Integers, references: int) -> Floats:
    places = np.arange(characters.shape[1])
    windows = np.pad(trigrams[:, : len(places)], ((0, 0), (2, 0)))
    support = np.maximum.reduce([windows[:, :-2], windows[:, 1:-1], windows[:, 2:]])
    counted = (characters >= 0) & ~np.isin(characters, _SKIPPED)
    values = np.minimum(1, support / references * _FULL_CREDIT) * counted
    so_far = np.cumsum(counted, axis=1)
    running = np.cumsum(values, axis=1) / np.maximum(so_far, 1) * discount(places)
    candidates = counted & ((places >= FREE) | (so_far == so_far[:, -1:]))
    best: Floats = running.max(axis=1, where=candidates, initial=0.0)
    return best
