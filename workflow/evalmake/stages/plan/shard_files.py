"""Copy the missing requests into their shards' files, a batch at a time."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.stages.plan.missing import Cell, Rows
from evalmake.stages.plan.packing import Packed
from evalmake.store.request_table import SHARD_REQUESTS, fixed_bytes, take_tokens
from evalmake.system.layout import SERVED, table_of
from evalmake.system.tables import read_batches

_COPIED = ["key", "decoding", "seed", "script", "tokens"]


def write_shards(
    folder: Path, packed: Sequence[Packed], cells: Sequence[Cell], shard_of: Rows
) -> list[str]:
    """Write the shards, and return their names. `shard_of` is indexed by the numbers of keys."""
    folder.mkdir(parents=True, exist_ok=True)
    position = np.zeros(len(shard_of), np.int32)
    for each in packed:
        position[each.numbers] = np.arange(len(each.numbers))
    hashers = [hashlib.sha256(json.dumps(asdict(each.shard)).encode()) for each in packed]
    writers: dict[int, pq.ParquetWriter] = {}
    left = [each.shard.requests for each in packed]
    for cell in (cell for cell in cells if len(cell.owned)):
        offset = 0
        for batch in read_batches(cell.table, _COPIED):
            begin, end = np.searchsorted(cell.owned, [offset, offset + len(batch)])
            rows, numbers = cell.owned[begin:end] - offset, cell.owns[begin:end]
            offset += len(batch)
            for shard in np.unique(shard_of[numbers]):
                mine = shard_of[numbers] == shard
                taken = batch.drop_columns("tokens").take(rows[mine])
                tokens, at = take_tokens(batch["tokens"], rows[mine]), position[numbers[mine]]
                columns = [
                    *taken.columns,
                    tokens,
                    packed[shard].members[at],
                    at,
                    packed[shard].costs[at],
                ]
                if shard not in writers:
                    path = folder / f"{shard}.tmp"
                    writers[shard] = pq.ParquetWriter(path, SHARD_REQUESTS, compression="zstd")
                writers[shard].write_batch(pa.record_batch(columns, schema=SHARD_REQUESTS))
                hashers[shard].update(fixed_bytes(taken["key"]).tobytes())
                left[shard] -= len(taken)
                if not left[shard]:
                    writers.pop(shard).close()
    names = [
        ("" if each.shard.gpus else SERVED) + hasher.hexdigest()[:12]
        for each, hasher in zip(packed, hashers, strict=True)
    ]
    for number, (name, each) in enumerate(zip(names, packed, strict=True)):
        (folder / f"{number}.tmp").rename(table_of(folder / f"{name}.json"))
        each.shard.write(folder / f"{name}.json")
    return names
