"""Say how large each ablation is, since a few more values in a grid multiply its cost."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evalmake.stages.plan.missing import Cell, count_distinct
from evalmake.store.request_table import read_keys


def ablation_sizes(varied: Mapping[str, list[str]], cells: Sequence[Cell]) -> Iterator[str]:
    """Yield a sentence for each varied task. A request that variants share is counted once."""
    for task, variants in varied.items():
        if own := [cell for cell in cells if cell.task in variants]:
            requests = len(np.unique(np.concatenate([read_keys(cell.table) for cell in own])))
            missing = count_distinct(np.concatenate([cell.needs for cell in own]))
            models = len({cell.model for cell in own})
            yield (
                f"{task}: {len(variants):,} variant(s) for {models:,} model(s) make {requests:,} "
                f"requests, of which {missing:,} are not in the store"
            )
