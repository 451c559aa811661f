"""How long the responses are."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalmake.stages.report.cells import Scored
from evalmake.system.tables import read_batches

_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def length_unit(cells: Sequence[Scored]) -> str:
    """Return "tokens", or "characters" if some responses came without a count of tokens."""
    return "tokens" if all(cell.counts.get("output_tokens") for cell in cells) else "characters"


def length_quantiles(cells: Sequence[Scored], unit: str) -> list[float]:
    """Return the 5th, 25th, 50th, 75th and 95th percentiles, over all these cells' responses."""
    column = "output_tokens" if unit == "tokens" else "response"
    lengths: list[NDArray[np.int64]] = []
    for cell in cells:
        for batch in read_batches(cell.samples, [column]):
            own = batch[column] if unit == "tokens" else pc.utf8_length(batch[column])
            lengths.append(own.fill_null(0).to_numpy())
    return [float(each) for each in np.quantile(np.concatenate(lengths), _LEVELS)]
