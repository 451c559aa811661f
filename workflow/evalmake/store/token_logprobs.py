"""Each generated token's log-probability and its likeliest rivals, packed for a record.

They are of the model's own distribution, before any penalty, temperature or filter.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TYPES = {"own": "<f4", "top_ids": "<i4", "top": "<f4"}
_LEAST = -1e30  # in place of minus infinity


class TokenLogprobs(NamedTuple):
    own: NDArray[np.float32]  # one for each token
    top_ids: NDArray[np.int32]  # a row of K for each token, likeliest first
    top: NDArray[np.float32]

    def entropy(self) -> float:
        """The mean over positions of -sum(p ln p) over the top K: a lower bound, in nats."""
        top = np.maximum(self.top.astype(np.float64), _LEAST)
        return float(-(np.exp(top) * top).sum(axis=1).mean())

    def mass(self) -> float:
        """The mean share of the probability that the top K hold."""
        return min(float(np.exp(self.top.astype(np.float64)).sum(axis=1).mean()), 1.0)


def pack(own: ArrayLike, top_ids: ArrayLike, top: ArrayLike) -> dict[str, str]:
    arrays = zip(_TYPES.items(), (own, top_ids, top), strict=True)
    return {name: b64encode(np.asarray(a, kind).tobytes()).decode() for (name, kind), a in arrays}


def unpack(packed: Mapping[str, str]) -> TokenLogprobs:
    own, ids, top = (np.frombuffer(b64decode(packed[name]), kind) for name, kind in _TYPES.items())
    shape = len(own), len(top) // max(len(own), 1)
    return TokenLogprobs(own, ids.reshape(shape), top.reshape(shape))


def between(packed: Mapping[str, str] | None, start: int, end: int) -> dict[str, str] | None:
    """Return those of the tokens from `start` up to `end`."""
    return None if packed is None else pack(*(array[start:end] for array in unpack(packed)))


def joined(*stretches: Mapping[str, str] | None) -> dict[str, str] | None:
    """Return those of several stretches of one answer together, or None if none has any."""
    present = [stretch for stretch in stretches if stretch is not None]
    if not present:
        return None
    return {
        name: b64encode(b"".join(b64decode(stretch[name]) for stretch in present)).decode()
        for name in _TYPES
    }
