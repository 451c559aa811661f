"""The key of a request. Changing anything here orphans every store: see docs/caching.md."""

import hashlib
import struct
from collections.abc import Sequence

from evalmake.store.requests import Decoding
from evalmake.system.digests import digest

KEY_VERSION = 1


def packed(tokens: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(tokens)}I", *tokens)


def tokens_digest(packed_tokens: bytes) -> str:
    return hashlib.sha256(packed_tokens).hexdigest()[:32]


def request_key(salt: str, identity: str, tokens: str, decoding: Decoding, seed: int | None) -> str:
    """`tokens` is their digest, which the samples of one item share."""
    kind = "generate" if decoding.start is None else "likelihood"
    return digest(KEY_VERSION, salt, identity, kind, tokens, decoding.to_json(), seed)


def sample_seed(run_seed: int, item_id: str, sample: int) -> int:
    """A 63-bit seed. Neighbouring runs, items and samples get unrelated ones."""
    return int(digest("seed", run_seed, item_id, sample)[:16], 16) >> 1


def retry_seed(seed: int | None, retry: int) -> int:
    return int(digest("retry", seed, retry)[:16], 16) >> 1


def continuation_seed(seed: int, tokens_so_far: int) -> int:
    """Return a seed for the rest of an answer, whose draws are unrelated to those before."""
    return int(digest("continuation", seed, tokens_so_far)[:16], 16) >> 1


def turn_seed(seed: int | None, turn: int) -> int | None:
    """Return the seed of a conversation's turn. Turn 0 has the sample's own."""
    return seed if seed is None or not turn else int(digest("turn", seed, turn)[:16], 16) >> 1
