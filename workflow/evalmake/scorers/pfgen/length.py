"""How the benchmark treats long answers."""

from typing import Any

FREE = 100  # characters that cost nothing
WORTHLESS = 150  # the length at which the discount reaches 0
READ = 200  # characters that are looked at


def discount(length: Any) -> Any:
    """The factor for a length, or for an array of them: 1 up to FREE, and then falling."""
    return 1 - (length > FREE) * (length - FREE) / (WORTHLESS - FREE)
