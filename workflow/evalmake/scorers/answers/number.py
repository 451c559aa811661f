"""The `number` scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers.graded import (
    TWO_READINGS_RULE,
    Found,
    Graded,
    Grader,
    verdict,
    with_one_reading,
)
from evalmake.scorers.answers.markup import fold, fold_characters
from evalmake.scorers.answers.notation import DECIMAL_COMMA, TWO_READINGS, Notation
from evalmake.scorers.answers.number_context import PART_AFTER, readable
from evalmake.scorers.answers.number_reader import NumberReader
from evalmake.scorers.answers.quantities import MOST_DIGITS, Quantity, quantities, spell
from evalmake.scorers.answers.reading import read


@dataclass(frozen=True)
class NumberGrader(Grader):
    """Compares exact values. `tolerance` is relative to the target."""

    tolerance: float = 0.0
    decimal_comma: bool = False
    language: str | None = None

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.language, self.decimal_comma)

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        text = fold_characters(text)
        found = read(self._notation.in_english(text), NumberReader(), truncated)
        numbers = [_target(target, self._notation) for target in targets]
        graded = self._compare(found, numbers)
        if self._notation.is_set or not found.value:
            return graded
        marks = {form[2] for each in (text, *targets) for form in TWO_READINGS.finditer(each)}
        if not marks or (graded.score and "." not in marks):
            return graded
        # Doubt 70.000, as decimals seldom end in 0, and whatever is right when read the other way.
        other = read(DECIMAL_COMMA.in_english(text), NumberReader(), truncated)
        value = Fraction(found.value)
        ends_in_zero = value and other.value == spell(value * 1000) and value * 100 % 1 == 0
        numbers += [_target(target, DECIMAL_COMMA) for target in targets]
        doubtful = ends_in_zero or self._compare(other, numbers).score > graded.score
        return replace(graded, rule=TWO_READINGS_RULE) if doubtful else graded

    def _compare(self, found: Found, targets: Sequence[Quantity | None]) -> Graded:
        numbers = [number for number in targets if number]
        wanted = [number.value for number in numbers if number.value is not None]
        # A percentage also equals its share, if only one side is written as a percentage.
        if not found.percent:
            wanted += [number.value / 100 for number in numbers if number.percent and number.value]
        elif found.value and not any(number.percent for number in numbers):
            found = replace(found, also=(*found.also, spell(Fraction(found.value) / 100)))
        share = Fraction(str(self.tolerance))
        return verdict(
            found,
            lambda value: any(abs(Fraction(value) - each) <= share * abs(each) for each in wanted),
        )

    def spell_number(self, number: str) -> str:
        return with_one_reading(number)

    def check_target(self, target: str) -> None:
        number = _target(target, self._notation)
        if number and number.value is not None:
            return
        shown = repr(target[-60:])
        raise EvalmakeError(
            f"The target {shown} is not a number. Give one such as 1,250 or -3/4, or a solution"
            " that ends in '#### 18'. Expressions need `scorer: math`, and words `scorer: text`."
        )

    def doubt(self, target: str) -> str | None:
        written = _final(target)
        form = TWO_READINGS.search(written)
        if not form or not form[3].endswith("0"):
            return None
        if form[2] == "." and not self._notation.is_set:
            return (
                f"the point in targets such as {written} was read as a decimal point. If it groups "
                "thousands, set the task's `language`, as in `language: de`, or the scorer's "
                "`decimal_comma: true`. If not, set `language: en`"
            )
        if form[2] == "," and form[3].endswith("00") and self._notation.has_decimal_comma:
            return (
                f"the comma in targets such as {written} was read as a decimal comma, as the "
                "task's `language` or `decimal_comma` says. If it groups thousands, remove it: "
                "`target: \"{{ answer | replace(',', '') }}\"`"
            )
        return None


@lru_cache(maxsize=4096)  # Each sample and each lower token limit asks again.
def _target(target: str, notation: Notation) -> Quantity | None:
    """The one number that a target holds, with at most a currency and a unit."""
    text = readable(notation.in_english(_final(target)))
    numbers = quantities(text)
    if len(numbers) != 1 or text[: numbers[0].start].strip(" $+"):
        return None
    return None if PART_AFTER.match(text, numbers[0].end) else numbers[0]


def _final(target: str) -> str:
    return fold(target.rpartition("####")[2]).strip()[: MOST_DIGITS + 1]
