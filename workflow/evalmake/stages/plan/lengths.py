"""Guess how long each answer will be, so that the long ones start first."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalmake.stages.plan import history
from evalmake.stages.plan.missing import Cell
from evalmake.system.tables import read_columns

SHORT_ANSWER = 256  # Up to this many tokens, a shared prefix saves more than an early start.


def earlier_lengths(cell: Cell) -> NDArray[np.float64]:
    """Return, for each row that a cell owns, its item's mean length in an earlier cell, or NaN."""
    asked = read_columns(cell.table, ["id", "max_tokens"]).take(cell.owned)
    is_long = asked["max_tokens"].to_numpy() > SHORT_ANSWER
    earlier = history.answer_lengths(cell.model, cell.task) if is_long.any() else None
    if earlier is None:
        return np.full(len(asked), np.nan)
    items = earlier["id"].combine_chunks().dictionary_encode()
    numbers = items.indices.to_numpy()
    totals = np.bincount(numbers, earlier["output_tokens"].fill_null(0).to_numpy())
    means = np.append(totals / np.bincount(numbers), np.nan)
    places = pc.index_in(asked["id"], items.dictionary).fill_null(pa.scalar(-1, pa.int32()))
    return np.where(is_long, means[places.to_numpy()], np.nan)


def start_ranks(tokens_left: NDArray[np.float64]) -> NDArray[np.int32]:
    """Return a rank that is lower for longer answers, and equal for those of about one length."""
    doublings = np.log2(np.maximum(tokens_left, SHORT_ANSWER) / SHORT_ANSWER)
    return np.asarray(-np.ceil(2 * doublings), np.int32)
