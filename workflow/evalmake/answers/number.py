"""The `number` scorer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from evalmake.answers.graded import Graded, Grader, verdict
from evalmake.answers.markup import fold
from evalmake.answers.number_context import PART_AFTER, readable
from evalmake.answers.number_reader import NumberReader
from evalmake.answers.quantities import MOST_DIGITS, Quantity, quantities, spell
from evalmake.answers.reading import read
from evalmake.errors import EvalmakeError


@dataclass(frozen=True)
class NumberGrader(Grader):
    """Compares exact values. `tolerance` is relative to the target."""

    tolerance: float = 0.0
    decimal_comma: bool = False

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        found = read(text, NumberReader(self.decimal_comma), truncated)
        numbers = [number for number in map(self._target, targets) if number]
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

    def check_target(self, target: str) -> None:
        number = self._target(target)
        if number and number.value is not None:
            return
        shown = repr(target[-60:])
        if not self.decimal_comma and re.fullmatch(r"\W*[\d.]+,\d+\W*", _final(target)):
            raise EvalmakeError(
                f"The target {shown} has an ambiguous comma. Write it with a decimal point, or set"
                " `scorer: {name: number, decimal_comma: true}`."
            )
        raise EvalmakeError(
            f"The target {shown} is not a number. Give one such as 1,250 or -3/4, or a solution"
            " that ends in '#### 18'. Expressions need `scorer: math`, and words `scorer: text`."
        )

    def doubt(self, target: str) -> str | None:
        written = _final(target)
        if self.decimal_comma or not re.fullmatch(r"\W*[1-9]\d{0,2}\.\d00\W*", written):
            return None
        return (
            f"the point in targets such as {written} was read as a decimal point. "
            "If it groups thousands, set `scorer: {name: number, decimal_comma: true}`"
        )

    def _target(self, target: str) -> Quantity | None:
        """The one number that a target holds, with at most a currency and a unit."""
        text = readable(_final(target))
        numbers = quantities(text, self.decimal_comma)
        if len(numbers) != 1 or text[: numbers[0].start].strip(" $+"):
            return None
        return None if PART_AFTER.match(text, numbers[0].end) else numbers[0]


def _final(target: str) -> str:
    return fold(target.rpartition("####")[2]).strip()[: MOST_DIGITS + 1]
