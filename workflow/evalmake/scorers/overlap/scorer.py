"""Score summaries and translations by their overlap with reference texts."""

from typing import Any

from evalmake.scorers.scorer import TextScorer


def make(name: str, options: dict[str, Any], n: int) -> TextScorer:
    """Each library is slow to import, so only the one that is named is loaded."""
    if name == "rouge":
        from evalmake.scorers.overlap.summaries import SummaryScorer

        return SummaryScorer()
    from evalmake.scorers.overlap.translations import TranslationScorer

    return TranslationScorer(name, options)
