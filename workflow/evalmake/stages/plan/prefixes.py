"""How long a prefix the requests of one batch will have in common."""

import numpy as np
from numpy.typing import NDArray

from evalmake.store.request_table import PREFIX_LEVELS

_BATCH = 1024  # requests that run at once, roughly
_MOST_REQUESTS = 0.9


def shared_tokens(shared: NDArray[np.int32], members: NDArray[np.int32]) -> int:
    """Return the length of the prefix that most batches of a shard share, times a batch's size.

    The arrays have an entry for each generation, sorted by model and prefix. `shared` counts the
    tokens that it shares with the one before. Lengths are rounded down to one of `PREFIX_LEVELS`.
    """
    if len(shared) < 2:
        return 0
    is_first = np.concatenate([[True], members[1:] != members[:-1]])
    batch = np.clip(np.bincount(members)[members], 2, _BATCH)
    for level in reversed(PREFIX_LEVELS):
        runs = np.cumsum(is_first | (shared < level))
        if np.mean(np.bincount(runs)[runs] >= batch) >= _MOST_REQUESTS:
            return level * int(np.median(batch))
    return 0
