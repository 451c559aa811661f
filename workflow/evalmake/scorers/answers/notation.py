"""How numbers are written: which marks group digits, and which one begins the decimals.

Most forms have one reading, such as 12,50 and 1.250.000. Only 70.000 and 70,000 have two.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from evalmake.scorers.answers import vocabulary
from evalmake.scorers.answers.numerals import SCALES

# Groups are counted, so that a long list of numbers takes linear time.
COMMA_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3}){1,99}|(?:,\d\d){1,9},\d{3})(?!\d)"
_SPACE_GROUPED = r"[1-9]\d{0,2}(?:[ ']\d{3}){1,99}(?![-/\d])"
# A comma is no decimal mark in a list such as 1,2,3.
DECIMAL = (
    rf"{COMMA_GROUPED}(?:\.\d++)?"
    r"|[1-9]\d{0,2}(?:(?:\.\d{3}){1,99},\d++(?![.,]\d)|(?:\.\d{3}){2,99}(?!\d))"
    rf"|(?<!\d,)(?:{_SPACE_GROUPED}|\d++),\d++(?![.,]\d)"
    rf"|(?:{_SPACE_GROUPED}|\d++)(?:\.\d++)?|(?<![\w.])\.\d++"
)
TWO_READINGS = re.compile(
    r"(?<!\d)(?<!\d[.,])(?<!\d\{,\})([1-9]\d{0,2})(\.|,|\{,\})(\d{3})(?!(?:[.,]|\{,\})?\d)"
)
# The first group is what a formula may hold instead: a pair, an interval, a set or a longer list.
_IN_FORMULA = re.compile(
    rf"((?:[(\[]|\\\{{)(?<!\\[(\[])-?\d++,\d++(?:[)\]]|\\\}}|\\right))|(?<![\d.])(?:{DECIMAL})"
)


def decimal_value(written: str) -> Fraction:
    """The value of a match of `DECIMAL`. A form with two readings is read as in English."""
    return Fraction(_with_point(written))


def _with_point(written: str) -> str:
    if re.fullmatch(rf"{COMMA_GROUPED}(?:\.\d+)?", written):
        return written.replace(",", "")
    if "," in written or written.count(".") > 1:
        written = written.replace(".", "").replace(",", ".")
    return re.sub("[ ']", "", written)


@dataclass(frozen=True)
class Notation:
    """Rewrites what a language writes differently into English, which is what readers take.

    `language` is a tag that `config.tasks` has checked. `decimal_comma` overrides its format.
    """

    language: str | None = None
    decimal_comma: bool = False

    @property
    def is_set(self) -> bool:
        return bool(self.language or self.decimal_comma)

    @cached_property
    def has_decimal_comma(self) -> bool:
        if self.decimal_comma or not self.language:
            return self.decimal_comma
        from babel.numbers import get_decimal_symbol

        return get_decimal_symbol(self.language.replace("-", "_")) == ","

    def in_english(self, text: str) -> str:
        """Rewrite the numbers that have two readings, and scale words such as German Billion."""
        if self.has_decimal_comma:
            text = TWO_READINGS.sub(lambda n: f"{n[1]}{',' if n[2] == '.' else '.'}{n[3]}", text)
        if names := self._own_scales:
            word = rf"(?<=\d) ?({vocabulary.any_of(names)})"
            text = re.sub(word, lambda own: f" {names.get(vocabulary.caseless(own[1]))}", text)
        return text

    def formula_in_english(self, text: str) -> str:
        """Like `in_english`, and rewrite 2,5 too, which in an English formula is two values."""
        text = self.in_english(text)
        if not self.has_decimal_comma:
            return text
        text = re.sub(r"(?<=\d)\{,\}(?=\d)", ",", text)
        return _IN_FORMULA.sub(lambda number: number[1] or _with_point(number[0]), text)

    @cached_property
    def _own_scales(self) -> dict[str, str]:
        """The English for each scale word that needs the language to be known."""
        english = {value: word for word, value in SCALES.items()}
        code = re.split("[-_]", self.language or "en")[0].lower()
        own = vocabulary.scales("own_scales", code)
        return {word: english[value] for word, value in own.items()}


DECIMAL_COMMA = Notation(decimal_comma=True)
