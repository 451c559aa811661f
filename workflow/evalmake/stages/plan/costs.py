"""Guess how long work will take: first from the model's size, then from earlier attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalmake.cluster.attempts import Attempt
from evalmake.engines.registry import engine_info
from evalmake.models.resolved import ResolvedModel
from evalmake.store.request_table import PREFIX_LEVELS

_RECENT = 10  # attempts
_LONG_ENOUGH_S = 2.0  # Shorter attempts are mostly overhead.
_USUAL_ANSWER = 1024  # tokens, where the limit allows more
_READ_BYTES_PER_S = 2e9


def new_tokens(orders: NDArray[np.bytes_], lengths: NDArray[np.int32]) -> NDArray[np.int32]:
    """Count the tokens of each sorted request that are not in the prefix of the one before it."""
    levels = orders.view(np.uint16).reshape(len(orders), len(PREFIX_LEVELS))
    alike = np.logical_and.accumulate(levels[1:] == levels[:-1], axis=1).sum(axis=1)
    shared = np.concatenate([[0], np.array([0, *PREFIX_LEVELS])[alike]])
    return np.asarray(np.maximum(lengths - shared, 1), np.int32)


def expected_output(max_tokens: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.minimum(max_tokens, _USUAL_ANSWER)


def request_costs(
    model: ResolvedModel, prompt_tokens: NDArray[Any], output_tokens: NDArray[Any]
) -> NDArray[np.float32]:
    """Estimate the seconds that each request takes, from the speed that the engine declares."""
    speed = engine_info(model.engine).speed
    prompt_s, output_s = speed.token_seconds(model.parameters / max(model.gpus, 1))
    return np.asarray(prompt_tokens * prompt_s + output_tokens * output_s, np.float32)


@dataclass(frozen=True, slots=True)
class Timing:
    start_s: float
    swap_s: float  # for each further checkpoint
    pace: float  # real seconds for each second of `request_costs`


def timing(group: str, model: ResolvedModel, attempts: Sequence[Attempt]) -> Timing:
    """Correct the guess by this group's latest attempts or, failing those, by its engine's."""
    swap_s = model.weight_bytes / _READ_BYTES_PER_S
    # An attempt that only replayed conversations started no engine, and tells nothing.
    started = [a for a in attempts if a.engine == model.engine and a.requests and a.start_s]
    own = [a for a in started if a.group == group]
    starts = [a.start_s - swap_s * (a.loads - 1) for a in own if not a.woke_engine][-_RECENT:]
    start_s = median(starts) if starts else engine_info(model.engine).speed.start_s + swap_s
    pace = 1.0
    for history in (started, own):
        if recent := [a for a in history if a.generate_s > _LONG_ENOUGH_S and a.cost][-_RECENT:]:
            pace = sum(a.generate_s for a in recent) / sum(a.cost for a in recent)
    return Timing(max(start_s, 1.0), swap_s, pace)
