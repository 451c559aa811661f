"""What became of each sample, as the page and `evalmake show` filter it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

# A sample may have several: a response that was cut off can still be correct.
OUTCOMES = {
    "correct": "correct",
    "wrong": "wrong",
    "graded": "graded",
    "unparsed": "unparsed",
    "truncated": "cut off",
    "empty": "empty",
    "grader_failed": "grader failed",
    "refused": "refused",
}


def outcome_masks(samples: pa.Table | pa.RecordBatch) -> dict[str, Mask]:
    """Return which samples have each outcome. Without a `response` column, none is empty."""
    masks = {name: _among(samples["outcome"], name) for name in OUTCOMES}
    masks["unparsed"] |= masks["truncated"]
    masks["truncated"] = _among(samples["finish_reason"], "length")
    if "response" in samples.column_names:
        masks["empty"] = _among(pc.utf8_trim_whitespace(samples["response"]), "")
        masks["empty"] &= ~masks["refused"]
    return masks


def _among(column: pa.Array, value: str) -> Mask:
    return np.array(pc.equal(column, value).fill_null(False), np.bool_)
