"""Find the conversations that share turns, so that one job gets them and generates those once.

The variants of a task often differ only after some turns, or in how they are scored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# If more open alike, they are a task with one prompt for all its rows, which must be split up.
_MOST_TOGETHER = 64


def stays_with_previous(
    prompts: NDArray[Any], seeds: NDArray[np.int64], converses: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return whether each of a model's requests must go wherever the one before it goes.

    They are sorted by prompt, and then by seed. A plain request can be a conversation's first turn.
    """
    is_alike = np.append(False, (prompts[1:] == prompts[:-1]) & (seeds[1:] == seeds[:-1]))
    groups = np.cumsum(~is_alike) - 1
    is_kept_whole = (np.bincount(groups) <= _MOST_TOGETHER) & (np.bincount(groups, converses) > 0)
    return np.asarray(is_alike & is_kept_whole[groups])


def first_of_group(stays: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return, for each request, the place of the first of those that it stays with."""
    return np.maximum.accumulate(np.where(stays, 0, np.arange(len(stays))))
