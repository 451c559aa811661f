"""Numbers written with words: English ones, Han numerals, and the scale words of any language."""

import re
from collections.abc import Iterable
from fractions import Fraction

from evalmake.scorers.answers import vocabulary

SMALL = {
    word: value
    for value, word in enumerate(
        re.findall(
            r"\w+",
            "zero one two three four five six seven eight nine ten eleven twelve thirteen"
            " fourteen fifteen sixteen seventeen eighteen nineteen",
        )
    )
}
TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
TENS |= {"sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
SCALES = vocabulary.scales("scales", "en")
PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
PARTS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}

_SMALL, _TENS, _SCALES, _PARTS = (rf"(?:{'|'.join(w)})" for w in (SMALL, TENS, SCALES, PARTS))
_GROUP = rf"(?:{_TENS}(?:[ -]{_SMALL})?|{_SMALL})\b"
_WHOLE = (
    rf"(?:{_GROUP}|a(?= {_SCALES}))"
    rf"(?:(?: {_SCALES}\b){{1,2}}(?:,?(?: and)? {_GROUP})?){{0,6}}"
)
WORDS = re.compile(
    rf"(?P<sign>(?:negative|minus) )?(?:(?:(?P<before>{_WHOLE}) and )?"
    rf"(?:(?P<count>{_SMALL}|an?)[ -](?P<part>{_PARTS})s?|half)\b"
    rf"|(?P<whole>{_WHOLE})(?: point(?P<decimals>(?: {_SMALL}\b)+))?)",
    re.IGNORECASE | re.ASCII,
)

DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")}
DIGITS |= {"〇": 0, "两": 2, "兩": 2}
ANY_SCALES = vocabulary.scales("scales")
SCALE = rf"(?!{vocabulary.said('not_scales')}){vocabulary.any_of(ANY_SCALES)}"
HAN_SCALES = "".join(word for word in ANY_SCALES if "一" <= word <= "鿿")
HAN = "".join(DIGITS) + HAN_SCALES


def english_value(words: re.Match[str]) -> Fraction:
    """The value of a match of `WORDS`."""
    if words["whole"]:
        decimals = "".join(str(SMALL[word]) for word in (words["decimals"] or "").lower().split())
        value = _whole(words["whole"]) + Fraction(f"0.{decimals}0")
    else:
        count = SMALL.get((words["count"] or "").lower(), 1)
        parts = PARTS[(words["part"] or "half").lower()]
        value = _whole(words["before"] or "") + Fraction(count, parts)
    return -value if words["sign"] else value


def _whole(words: str) -> Fraction:
    values = SMALL | TENS
    return compound_value(
        word if word in SCALES else Fraction(values[word])
        for word in re.findall(r"[a-z]+", words.lower())
        if word in SCALES or word in values
    )


def han_value(numeral: str) -> Fraction:
    """The value of 三百二十, 二〇二四 or 三点五."""
    numeral = "".join(str(DIGITS.get(sign, sign)) for sign in numeral).replace("点", ".")
    tokens = re.findall(r"\d+(?:\.\d+)?|[^.]", numeral)
    return compound_value(token if token in ANY_SCALES else Fraction(token) for token in tokens)


def compound_value(tokens: Iterable[Fraction | str]) -> Fraction:
    """The value of numbers and scale words in a row, as in "1억 2천만" or "2 lakh 50 thousand".

    A scale word multiplies all that precedes it, back to a larger scale word.
    """
    terms: list[tuple[Fraction, int]] = []  # each with the scale that made it
    for token in tokens:
        if isinstance(token, Fraction):
            terms.append((token, 1))
            continue
        scale, smaller = ANY_SCALES[vocabulary.caseless(token)], []
        while terms and terms[-1][1] < scale:
            smaller.append(terms.pop()[0])
        terms.append((sum(smaller, Fraction(0 if smaller else 1)) * scale, scale))
    return sum((value for value, _ in terms), Fraction(0))
