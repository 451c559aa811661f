"""An item's metrics over several samples."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb, fsum
from statistics import fmean


def pass_sizes(n: int) -> list[int]:
    """1, 2, 4, ... and n."""
    return sorted({*(1 << power for power in range(n.bit_length())), n})


def pass_at(k: int, right: int, n: int) -> float:
    """The chance that k of the n samples include a right one (Chen et al. 2021, equation 1)."""
    return 1 - comb(n - right, k) / comb(n, k)


def pass_all(k: int, right: int, n: int) -> float:
    """The chance that k of the n samples are all right: pass^k (Yao et al. 2024, tau-bench)."""
    return comb(right, k) / comb(n, k)


def majority(answers: Sequence[str | None], scores: Sequence[float]) -> float:
    """The score of the commonest answer, or the mean over tied ones. No answer is no vote."""
    votes = defaultdict(list)
    for answer, score in zip(answers, scores, strict=True):
        if answer is not None:
            votes[answer].append(score)
    most = max(map(len, votes.values()), default=0)
    return fmean(fmean(own) for own in votes.values() if len(own) == most) if votes else 0.0


def best_of(k: int, ranks: Sequence[float], scores: Sequence[float]) -> float:
    """Return the score of the highest-ranked of k samples, averaged over every choice of k.

    Of tied samples, each is as likely to be taken. Where `ranks` are the scores, this is pass@K.
    """
    tied = defaultdict(list)
    for rank, score in zip(ranks, scores, strict=True):
        tied[rank].append(score)
    parts, below, choices = [], 0, comb(len(scores), k)
    for rank in sorted(tied):
        up_to = below + len(tied[rank])
        # These choices have no higher rank, and are not all of lower ones.
        parts.append((comb(up_to, k) - comb(below, k)) / choices * fmean(tied[rank]))
        below = up_to
    return min(max(fsum(parts), min(scores)), max(scores))  # so that rounding cannot pass 1
