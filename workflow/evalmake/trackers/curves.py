"""Scores as a tracker holds them, and which of them it still lacks."""

import math
from dataclasses import dataclass

# Each value by its tag, such as `gsm8k/accuracy`, and then by its training step.
Points = dict[str, dict[int, float]]
_SAME = 1e-6  # TensorBoard keeps single precision.


@dataclass(frozen=True, slots=True)
class Curves:
    """The scores of one training run, or of one model. They make one run in a tracker."""

    name: str
    points: Points


def contradicts(held: Points, wanted: Points) -> bool:
    """Return whether a tracker holds another value for any of the wanted points."""
    return any(
        not math.isclose(held.get(tag, {}).get(step, value), value, rel_tol=_SAME)
        for tag, values in wanted.items()
        for step, value in values.items()
    )


def lacking(held: Points, wanted: Points) -> list[tuple[int, str, float]]:
    """Return the step, tag and value of each wanted point that is not held, in step order."""
    return sorted(
        (step, tag, value)
        for tag, values in wanted.items()
        for step, value in values.items()
        if step not in held.get(tag, {})
    )


def merged(held: Points, wanted: Points) -> Points:
    return {tag: held.get(tag, {}) | wanted.get(tag, {}) for tag in held | wanted}
