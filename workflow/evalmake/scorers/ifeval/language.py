"""Words and languages, the same on every run and with nothing to download."""

from functools import lru_cache

import langdetect
from nltk.tokenize import NLTKWordTokenizer

from evalmake.scorers.sentences import sentences


def tokens(text: str) -> list[str]:
    words = NLTKWordTokenizer()
    return [token for sentence in sentences(text) for token in words.tokenize(sentence)]


@lru_cache(maxsize=16)
def is_written_in(text: str, language: str) -> bool:
    """Text with no letters to judge by passes, as it does in the authors' code."""
    langdetect.DetectorFactory.seed = 0
    try:
        return bool(langdetect.detect(text) == language)
    except langdetect.LangDetectException:
        return True
