"""An item's metrics over several samples."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb
from statistics import fmean


def pass_sizes(n: int) -> list[int]:
    """1, 2, 4, ... and n."""
    return sorted({*(1 << power for power in range(n.bit_length())), n})


def pass_at(k: int, right: int, n: int) -> float:
    """The chance that k of the n samples include a right one (Chen et al. 2021, equation 1)."""
    return 1 - comb(n - right, k) / comb(n, k)


def majority(answers: Sequence[str | None], scores: Sequence[float]) -> float:
    """The score of the commonest answer, or the mean over tied ones. No answer is no vote."""
    votes = defaultdict(list)
    for answer, score in zip(answers, scores, strict=True):
        if answer is not None:
            votes[answer].append(score)
    most = max(map(len, votes.values()), default=0)
    return fmean(fmean(own) for own in votes.values() if len(own) == most) if votes else 0.0
