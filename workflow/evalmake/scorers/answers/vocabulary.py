"""Turn the words in `languages.toml` into patterns.

The words of every language are known at once, since a model may answer in another language than
it was asked in.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

LATIN = "A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036fḀ-ỿ"
# The letters of scripts that put spaces between words. `\w` lacks their vowel signs.
SPACED = f"{LATIN}Ѐ-ӿ\u0621-\u065f\u0900-\u0963\u0980-\u09e3\u0c00-\u0c63"
WORD_EDGE = f"(?!(?<=[{SPACED}])[{SPACED}])"


@cache
def languages() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "languages.toml").read_text(encoding="utf-8"))


def entries(key: str, language: str | None = None) -> list[Any]:
    """What one language has under a key, or else what each has."""
    return [
        own[key] for code, own in languages().items() if key in own and language in (None, code)
    ]


def phrases(entry: str) -> list[str]:
    """The phrases of an entry. A full-width comma stands for a comma within a phrase."""
    parts = unicodedata.normalize("NFC", entry).split(",")
    return [part.strip().replace("，", ",") for part in parts]


def words(key: str, language: str | None = None) -> list[str]:
    return [phrase for entry in entries(key, language) for phrase in phrases(entry)]


def scales(key: str, language: str | None = None) -> dict[str, int]:
    """The value of each scale word, by its `caseless` spelling."""
    return {
        caseless(word): 10 ** int(power)
        for table in entries(key, language)
        for power, entry in table.items()
        for word in phrases(entry)
    }


def caseless(word: str) -> str:
    """One spelling for all that a pattern matches when it ignores case, Turkish İ and ı too."""
    return word.replace("İ", "i").replace("ı", "i").lower().replace("ſ", "s")


def said(*keys: str) -> str:
    """A pattern for any phrase under these keys."""
    return any_of(word for key in keys for word in words(key))


def any_of(choices: Iterable[str]) -> str:
    """A pattern for the longest of one or more phrases that stands as whole words, in any case."""
    ordered = sorted(set(map(caseless, choices)), key=lambda word: (word[0], -len(word), word))
    # Grouped by first letter, with its cases spelt out, most are ruled out by one comparison.
    branches = {
        re.escape(first + first.upper()): "|".join(re.escape(word[1:]) for word in group)
        for first, group in groupby(ordered, key=lambda word: word[0])
    }
    phrase = "|".join(f"[{first}](?i:{rests})" for first, rests in branches.items())
    return f"(?-i:(?=[{''.join(branches)}]){WORD_EDGE}(?:{phrase}){WORD_EDGE})"
