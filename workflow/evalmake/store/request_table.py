"""Tables of requests: a cell's, which render writes, and a shard's, which plan does.

The samples of an item share their prompt, so a row's `tokens` are null where they are those of the
row above. The first row of each batch has its own.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalmake.store.requests import Request, parse_decoding
from evalmake.system.tables import Row, read_columns, row_batches, write_batches

# The lengths, in tokens, at which prompts are compared to find the prefixes that they share.
PREFIX_LEVELS = (16, 32, 64, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 4096, 8192, 1 << 30)
_ORDER_BYTES = 2 * len(PREFIX_LEVELS)

REQUESTS = pa.schema(
    {
        "id": pa.string(),
        "sample": pa.int32(),
        "part": pa.int32(),  # the choice or window, for likelihoods
        "prompt": pa.large_string(),
        "prompt_truncated": pa.bool_(),
        "key": pa.binary(32),
        "tokens": pa.large_list(pa.int32()),
        "tokens_digest": pa.string(),
        "decoding": pa.string(),
        "seed": pa.int64(),
        "length": pa.int32(),  # of the tokens
        "max_tokens": pa.int32(),
        "span": pa.bool_(),  # whether it scores several tokens
        "top": pa.int32(),  # `Decoding.top_needed`
        "order": pa.binary(_ORDER_BYTES),
        # A conversation's row has its first turn's tokens, and a key of its own.
        "script": pa.large_string(),  # JSON
        "turns": pa.int32(),  # that it is known to have
    }
)

# A shard's table. `position` is the order in which its rows are to run.
SHARD_REQUESTS = pa.schema(
    [
        *(REQUESTS.field(name) for name in ("key", "decoding", "seed", "script", "tokens")),
        ("member", pa.int32()),
        ("position", pa.int32()),
        ("cost", pa.float32()),
    ]
)


def prefix_order(packed_tokens: bytes) -> bytes:
    """A short stand-in for a prompt: sorting by it puts shared prefixes side by side."""
    order, checksum, done = bytearray(), 0, 0
    for level in PREFIX_LEVELS:
        checksum = zlib.crc32(packed_tokens[4 * done : 4 * level], checksum)
        order += (checksum & 0xFFFF).to_bytes(2)
        done = level
    return bytes(order)


def fixed_bytes(column: pa.ChunkedArray | pa.Array) -> NDArray[np.bytes_]:
    """A column of keys or orders as a NumPy array, with no Python object for each."""
    kind = np.dtype(f"S{column.type.byte_width}")
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    arrays = [np.frombuffer(c.buffers()[1], kind)[c.offset :][: len(c)] for c in chunks if len(c)]
    return np.concatenate(arrays) if arrays else np.empty(0, kind)


def write_requests(path: Path, rows: Iterable[Row]) -> int:
    """Write a cell's table, and return its number of rows."""

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in row_batches(REQUESTS, rows):
            repeats = [
                row | {"tokens": None} if row["tokens_digest"] == above["tokens_digest"] else row
                for above, row in pairwise(batch)
            ]
            yield pa.RecordBatch.from_pylist([batch[0], *repeats], schema=REQUESTS)

    return write_batches(path, REQUESTS, batches())


def take_tokens(tokens: pa.Array, rows: NDArray[np.intp]) -> pa.Array:
    """Return the `tokens` of some rows of a batch, with each shared prompt still written once."""
    holders = _holders(tokens)[rows]
    return tokens.take(pa.array(holders, mask=np.diff(holders, prepend=-1) == 0))


def _holders(tokens: pa.Array) -> NDArray[np.intp]:
    """Return, for each row, the row that has its tokens."""
    has_own = tokens.is_valid().to_numpy(zero_copy_only=False)
    return np.maximum.accumulate(np.where(has_own, np.arange(len(tokens)), 0))


def read_keys(table: Path) -> NDArray[np.bytes_]:
    return fixed_bytes(read_columns(table, ["key"])["key"])


class RequestRows:
    """Either kind of table, kept in Arrow's form. A row becomes Python objects as it is sent."""

    def __init__(self, path: Path) -> None:
        table = read_columns(path, ["key", "tokens", "decoding", "seed"]).combine_chunks()
        self.keys = fixed_bytes(table["key"])
        self._decodings, self._seeds = table["decoding"], table["seed"]
        # Through NumPy, lists of ids are made many times faster than by `as_py`.
        lists = table["tokens"].chunk(0)
        self._ids, self._offsets = lists.values.to_numpy(), lists.offsets.to_numpy()
        self._holders = _holders(lists)
        self._last_prompt: tuple[int, list[int]] = -1, []

    def __len__(self) -> int:
        return len(self.keys)

    def request(self, row: int, adapter: str | None) -> Request:
        """Return a row as a request. Consecutive samples of one prompt share one list of ids."""
        if (holder := int(self._holders[row])) != self._last_prompt[0]:
            ids = self._ids[self._offsets[holder] : self._offsets[holder + 1]]
            self._last_prompt = holder, ids.tolist()
        tokens = self._last_prompt[1]
        decoding = parse_decoding(self._decodings[row].as_py())
        return Request(self.keys[row].decode(), tokens, decoding, self._seeds[row].as_py(), adapter)
