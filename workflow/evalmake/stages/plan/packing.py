"""Order one engine group's requests, and cut them into shards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalmake.cluster.shards import Shard, ShardModel
from evalmake.engines.registry import engine_info
from evalmake.stages.plan import costs, lengths
from evalmake.stages.plan.groups import base_of
from evalmake.stages.plan.missing import Cell, Rows
from evalmake.stages.plan.prefixes import shared_tokens
from evalmake.stages.plan.shared_turns import first_of_group, stays_with_previous
from evalmake.store.request_table import fixed_bytes
from evalmake.system.tables import read_columns

_TIME_MARGIN = 2  # A shard is planned to take half of the time limit.
_BLOCKS_IN_A_SHARD = 64
_MOST_IN_A_BLOCK = 512


@dataclass(frozen=True, slots=True)
class Limits:
    """The config's `shards` settings, and how much can run at once."""

    max: int
    count: int | None
    time_limit_min: int
    side_by_side: int  # how many GPUs, or jobs on a cluster, can work at once
    on_cluster: bool
    keep_engine_min: float = 0.0


@dataclass(frozen=True, slots=True)
class Packed:
    """A shard, and its requests in the order in which they run."""

    shard: Shard
    numbers: Rows  # of their keys, in the run
    members: NDArray[np.int32]
    costs: NDArray[np.float32]
    new_tokens: int
    output_tokens: int


def shard_count(work_s: float, start_s: float, gpus: int, limits: Limits) -> int:
    """Return how many shards to split some work into.

    It is split while each part outweighs its start-up and has a GPU to run on, or as far as the
    time limit demands.
    """
    if limits.count:
        return limits.count
    if not gpus:  # More jobs would only multiply the server's `concurrency`.
        return 1
    slots = limits.side_by_side if limits.on_cluster else limits.side_by_side // gpus
    worthwhile = min(int(work_s / start_s), slots)
    room_s = max(limits.time_limit_min * 60 / _TIME_MARGIN - start_s, start_s)
    needed = math.ceil(work_s / room_s) if limits.on_cluster else 1
    return min(max(worthwhile, needed, 1), limits.max)


def pack(
    group: str,
    members: Sequence[ShardModel],
    cells: Sequence[Cell],
    timing: costs.Timing,
    limits: Limits,
    store: str,
) -> list[Packed]:
    """Cut one group's sorted requests into shards of equal cost, so few checkpoints load twice.

    In a shard, each model's longest answers come first, so that the job does not end on them alone.
    """
    parts = [_sorted(n, [c for c in cells if c.model == m.name]) for n, m in enumerate(members)]
    work = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    elapsed = np.cumsum(work["cost"], dtype=np.float64) * timing.pace
    swaps_s = timing.swap_s * (len({base_of(member.model) for member in members}) - 1)
    count = shard_count(elapsed[-1] + swaps_s, timing.start_s, members[0].model.gpus, limits)
    packed, can_sleep = [], engine_info(members[0].model.engine).can_sleep
    for begin, end in pairwise(_shard_bounds(elapsed, work["stays"], count)):
        order = begin + np.lexsort((work["rank"][begin:end], work["member"][begin:end]))
        own = {name: column[order] for name, column in work.items()}
        present, member = np.unique(own["member"], return_inverse=True)
        served = [members[number] for number in present]
        converses = bool(own["converses"].any())
        longest = int((own["length"] + np.maximum(own["max_tokens"], 1)).max())
        if converses:  # How long they get is not known.
            longest = max(member.model.context for member in served)
        generations = begin + np.flatnonzero(work["max_tokens"][begin:end])
        shard = Shard(
            store=store,
            time_limit_min=limits.time_limit_min,
            # An environment is the user's code, whose state must not reach the next run.
            keep_engine_min=limits.keep_engine_min if can_sleep and not converses else 0.0,
            group=group,
            members=served,
            requests=int(end - begin),
            member_requests=np.bincount(member).tolist(),
            block_starts=_block_starts(member, own["stays"]),
            tokens=int(own["length"].sum()),
            longest=longest,
            converses=converses,
            salt=cells[0].rendered.salt,
            scores_spans=bool(own["span"].any()),
            top_logprobs=int(own["top"].max()),
            generates=bool(own["max_tokens"].any()),
            shared_tokens=shared_tokens(work["shared"][generations], work["member"][generations]),
            start_s=timing.start_s + timing.swap_s * (len({base_of(m.model) for m in served}) - 1),
            generate_s=float(own["cost"].sum(dtype=np.float64) * timing.pace),
        )
        tokens = int(own["new"].sum()), int(own["output"].sum())
        packed.append(Packed(shard, own["number"], member.astype(np.int32), own["cost"], *tokens))
    return packed


def _shard_bounds(elapsed: NDArray[np.float64], stays: NDArray[np.bool_], count: int) -> list[int]:
    """Return where each shard begins, and where the last ends. They cost alike, and none is empty.

    `elapsed` has the seconds up to the end of each request.
    """
    allowed = np.append(np.flatnonzero(~stays), len(stays))
    elapsed, count = elapsed[allowed[1:] - 1], min(count, len(allowed) - 1)
    ranks = np.arange(1, count)
    cuts = np.searchsorted(elapsed, elapsed[-1] * ranks / count, side="right") - ranks
    cuts = np.maximum.accumulate(np.clip(cuts, 0, len(elapsed) - count)) + ranks
    return [0, *allowed[cuts].tolist(), len(stays)]


def _block_starts(members: NDArray[np.intp], stays: NDArray[np.bool_]) -> list[list[int]]:
    """Cut each model's requests in a shard into the blocks that jobs claim."""
    size = min(math.ceil(len(members) / _BLOCKS_IN_A_SHARD), _MOST_IN_A_BLOCK)
    by_member = np.split(stays, np.flatnonzero(np.diff(members)) + 1)
    return [np.unique(first_of_group(own)[::size]).tolist() for own in by_member]


def _sorted(member: int, cells: Sequence[Cell]) -> dict[str, NDArray[Any]]:
    """Return one model's missing requests as columns, with shared prefixes side by side."""
    names = ["order", "seed", "length", "max_tokens", "span", "top"]
    table = pa.concat_tables(read_columns(cell.table, names).take(cell.owned) for cell in cells)
    orders, seeds = fixed_bytes(table["order"]), table["seed"].fill_null(-1).to_numpy()
    converses = np.concatenate([np.full(len(c.owned), c.rendered.converses) for c in cells])
    order = np.lexsort((seeds, orders)) if converses.any() else np.argsort(orders, kind="stable")
    stays = stays_with_previous(orders[order], seeds[order], converses[order])
    work = {name: table[name].to_numpy()[order] for name in names[2:]}
    begun = np.array([c.salvaged.begun.get(row, 0) for c in cells for row in c.owned.tolist()])[
        order
    ]
    new = costs.new_tokens(orders[order], work["length"]) + begun
    output = costs.expected_output(work["max_tokens"] - begun)
    earlier = np.concatenate([lengths.earlier_lengths(cell) for cell in cells])[order]
    left = np.where(earlier > begun, np.minimum(earlier, work["max_tokens"]) - begun, output)
    # Earlier lengths only share the cost out. Its sum must stay comparable with earlier attempts'.
    shares = left * output.sum() / max(left.sum(), 1)
    longest_left = np.maximum.reduceat(left, np.flatnonzero(~stays))[np.cumsum(~stays) - 1]
    return work | {
        "number": np.concatenate([cell.owns for cell in cells])[order],
        "member": np.full(len(order), member, np.int32),
        "converses": converses[order],
        "stays": stays,
        "new": new,
        "shared": work["length"] + begun - new,
        "output": output,
        "rank": lengths.start_ranks(longest_left),
        "cost": costs.request_costs(cells[0].resolved, new, shares),
    }
