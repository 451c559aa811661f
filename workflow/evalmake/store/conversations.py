"""How conversations lie in the store, and which keys belong to one.

Each turn is an ordinary record. Two other kinds have a field `conversation`, which lists the
`turns` that they rest on. A *step* holds what followed one answer, and is stored before the next
turn is asked. The record of a whole conversation, under the key that render gave it, comes last.
"""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evalmake.store.index import KEY, Index, Keys
from evalmake.store.keys import request_key
from evalmake.store.request_table import read_keys
from evalmake.store.requests import parse_decoding
from evalmake.system.digests import digest
from evalmake.system.tables import read_table_rows

# Why a conversation ended.
DONE = "done"
MALFORMED = "malformed-call"
FAILED = "environment-failed"
MAX_TOKENS, MAX_TURNS, CONTEXT = LIMITS = "max-tokens", "max-turns", "context"


def opening_digest(salt: str, tokens_digest: str, seed: int | None) -> str:
    """Return what conversations share that began alike, whatever their limits and environments."""
    return digest("opening", salt, tokens_digest, seed)


def keys_used(table: Path, index: Index) -> Keys:
    """Return the keys of a cell's conversations, and of the turns and steps of the finished."""
    keys = read_keys(table)
    positions = index.find(keys)
    used = [key for record in index.records(positions[positions >= 0]) for key in _keys(record)]
    return np.concatenate([keys, np.array(used, KEY)])


def keys_begun_alike(table: Path, index: Index, identity: str, salt: str, every: bool) -> Keys:
    """Return the keys of all that may be replayed for a cell's unfinished conversations.

    With `every`, the finished ones are taken in as well.
    """
    is_stored, keys, openings = index.find(read_keys(table)) >= 0, [], set()
    rows = read_table_rows(table, ["tokens_digest", "decoding", "seed"])
    for row in (row for row, stored in zip(rows, is_stored, strict=True) if every or not stored):
        tokens, seed = row["tokens_digest"], row["seed"]
        keys.append(request_key(salt, identity, tokens, parse_decoding(row["decoding"]), seed))
        openings.add(opening_digest(salt, tokens, seed))
    for record in _records(index) if openings else ():
        if record["conversation"]["opening"] in openings:
            keys += _keys(record)
    return np.array(keys, KEY)


def keys_resting_on(index: Index, turns: Collection[bytes]) -> set[bytes]:
    """Return the keys of the conversations and steps that have any of these turns."""
    return {
        record["key"].encode()
        for record in _records(index)
        if any(key.encode() in turns for key in record["conversation"]["turns"])
    }


def _records(index: Index) -> Iterator[dict[str, Any]]:
    lines = index.lines(np.lexsort((index.offsets, index.segment_numbers)))
    return (json.loads(line) for line in lines if b',"conversation":{' in line)


def _keys(record: dict[str, Any]) -> list[str]:
    conversation = record["conversation"]
    return [record["key"], *conversation["turns"], *conversation.get("steps", ())]
