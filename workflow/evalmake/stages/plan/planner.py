"""Make the plan of a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evalmake.cluster.attempts import read_attempts
from evalmake.cluster.shards import ShardModel
from evalmake.stages.plan import costs
from evalmake.stages.plan.groups import engine_groups
from evalmake.stages.plan.missing import Cell, count_distinct, find_missing
from evalmake.stages.plan.packing import Limits, Packed, pack
from evalmake.stages.plan.reasons import reasons, reuse_notes, turn_notes
from evalmake.stages.plan.shard_files import write_shards
from evalmake.stages.plan.spec import Plan, PlannedCell, PlannedShard
from evalmake.store.folder import Store


def make_plan(
    cells: Sequence[Cell], store: Path, limits: Limits, folder: Path | None, is_preview: bool
) -> Plan:
    """Count what is missing, and pack it. The shards are written only if there is a `folder`."""
    totals = find_missing(cells, Store(store), writes=not is_preview)
    busy = [cell for cell in cells if len(cell.owned)]
    members = {cell.model: ShardModel(cell.model, cell.resolved) for cell in busy}
    attempts = read_attempts() if busy else []
    packed: list[Packed] = []
    for group, served in engine_groups(list(members.values())).items():
        timing = costs.timing(group, served[0].model, attempts)
        packed += pack(group, served, busy, timing, limits, str(store))
    shard_of = np.zeros(totals.missing, np.intp)
    for number, each in enumerate(packed):
        shard_of[each.numbers] = number
    names = [str(number + 1) for number in range(len(packed))]
    if folder and packed:
        names = write_shards(folder, packed, cells, shard_of)
    return Plan(
        requests=totals.requests,
        cached=totals.requests - totals.missing,
        missing=totals.missing,
        shards=len(packed),
        prompt_tokens=sum(each.new_tokens for each in packed),
        output_tokens=sum(each.output_tokens for each in packed),
        reused=sum(len(cell.salvaged.whole) for cell in cells),
        continued=sum(len(cell.salvaged.begun) for cell in cells),
        errors=[],
        notices=[f"{each}. What it held is generated again if needed" for each in totals.damage],
        cells=[
            PlannedCell(
                model=cell.model,
                task=cell.task,
                requests=cell.distinct,
                cached=cell.distinct - count_distinct(cell.needs) - cell.unavailable,
                missing=count_distinct(cell.needs),
                why=[*reasons(cell), *reuse_notes(cell), *turn_notes(cell)],
                shards=[names[number] for number in np.unique(shard_of[cell.needs])],
            )
            for cell in cells
        ],
        shard_list=[
            PlannedShard(
                name=name,
                models=[member.name for member in each.shard.members],
                engine=each.shard.members[0].model.engine,
                gpus=each.shard.gpus,
                requests=each.shard.requests,
                prompt_tokens=each.new_tokens,
                output_tokens=each.output_tokens,
                seconds=round(each.shard.start_s + each.shard.generate_s),
                team=each.shard.team,
            )
            for name, each in zip(names, packed, strict=True)
        ],
    )
