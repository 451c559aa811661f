"""Refuse an adapter that does not fit its base model."""

from collections.abc import Collection

from evalmake.errors import EvalmakeError, some
from evalmake.models.adapter import in_text_model


def check_matched(folder: str, unmatched: Collection[str]) -> None:
    """Raise if some of an adapter's weights match no module of its base.

    Engines skip such weights in silence, and the base model's score would be reported. Weights
    for images or sound change no text, and may be skipped.
    """
    if unmatched := in_text_model(unmatched):
        raise EvalmakeError(
            f"the adapter in {folder} has weights that match no module of its base model: "
            f"{some(sorted(unmatched), 3)}. Check `base`"
        )
