"""Find the numbers in a short plain passage, each with its exact value."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from evalmake.scorers.answers.markup import NOT_MID_WORD
from evalmake.scorers.answers.notation import DECIMAL, decimal_value
from evalmake.scorers.answers.numerals import (
    HAN,
    SCALE,
    WORDS,
    compound_value,
    english_value,
    han_value,
)
from evalmake.scorers.answers.vocabulary import any_of, caseless, said, scales

# Python refuses to print an integer of more than 4,300 digits.
MOST_DIGITS = 1000
CURRENCY = r"[$€£¥₹₩₽₺₦৳฿]"
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
EXPONENT = r"\^[{(]?[-+]?\d++(?!\.\d|/)[})]?|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]++"
SCALES_BEFORE = scales("scales_before")

_HAN = rf"[{HAN}](?:(?!{said('not_scales')})[{HAN}]|点(?=[{HAN}])){{0,40}}"
# After a scale word come smaller terms. Where words are spaced, a bare one needs three digits.
_SCALED = (
    rf"(?:(?: ?{SCALE}){{1,3}}(?:\.?(?: و ?| )?(?:{DECIMAL})(?= ?{SCALE}))?){{1,6}}"
    rf"(?:(?<=[一-힣]) ?(?:{DECIMAL})| (?:و ?)?\d{{3}}(?![.,]?\d))?"
)
NUMBER = re.compile(
    rf"(?! ){NOT_MID_WORD}"  # Nothing below starts so, and most of a text does.
    rf"(?P<sign>(?<![0-9A-Za-z)%}}-])-|\bnegative |^minus "
    rf"|(?:^|(?=[ァ-힣])){said('minus')} ?)?"
    rf"(?P<currency>(?:{said('currency')}|{CURRENCY}) ?)?(?P<inner_sign>(?<={CURRENCY})-)?"
    rf"(?:(?P<scale_before>{any_of(SCALES_BEFORE)}) )?(?(currency)|(?<![A-Za-z\d_^]))(?:"
    rf"(?P<parts>\d++|{_HAN})分[の之](?P<taken>\d++|{_HAN})|(?P<han>{_HAN})"
    rf"|(?:(?P<integer>\d++) ?)?(?P<vulgar>[¼-¾⅐-⅞])"
    rf"|(?:(?P<mixed>\d++) (?:and )?(?=\d{{1,2}}/\d))?(?P<digits>{DECIMAL})"
    rf"(?: ?/ ?(?P<divisor>-?(?:{DECIMAL}))"
    rf"|[eE](?P<e>[-+]?\d++)| ?[×x·] ?10(?P<tens>{EXPONENT})|(?P<power>{EXPONENT})|:00\b)?"
    rf")(?P<half> and a half)?(?:(?P<scaled>{_SCALED})|(?P<suffix>[kKMB]|bn)\b)?"
)
TERM = re.compile(rf"({SCALE})|(?=\d)(?:{DECIMAL})")
PERCENT = re.compile(rf" ?(?:%|{said('percent')})")
COUNTED = re.compile(rf"\W|$|{said('ending', 'counters', 'not_scales')}")
MONEY_AFTER = re.compile(rf" ?(?!\$){CURRENCY}(?! ?\d)")
SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}


@dataclass(frozen=True, slots=True)
class Quantity:
    """`value` is None for a division by zero, or a number too large to write down."""

    value: Fraction | None
    start: int
    end: int
    percent: bool = False
    money: bool = False


def quantities(passage: str) -> list[Quantity]:
    """The numbers in digits or numerals. Words count only at the start, as "one" is so common."""
    found = []
    if words := WORDS.match(passage):
        found.append(_quantity(english_value(words), words))
    for match in NUMBER.finditer(passage):
        # A lone 一 or 千 inside a sentence is more often part of a word, as in 一共 or 千克.
        if match["han"] and len(match["han"]) == 1 and not _is_counted(match):
            continue
        try:
            value = _value(match)
        except (ValueError, ZeroDivisionError):
            value = None
        found.append(_quantity(value, match))
    return found


def _is_counted(match: re.Match[str]) -> bool:
    after = match.string[match.end() :]
    return bool(COUNTED.match(after)) and not re.match(
        r"[千万百]|一个", match[0] + after[: 1 if match.start() else 0]
    )


def _quantity(value: Fraction | None, match: re.Match[str]) -> Quantity:
    percent = PERCENT.match(match.string, match.end())
    money = bool(match.groupdict().get("currency") or MONEY_AFTER.match(match.string, match.end()))
    return Quantity(value, match.start(), (percent or match).end(), bool(percent), money)


def _value(match: re.Match[str]) -> Fraction:
    if len(match[0]) > MOST_DIGITS:
        raise ValueError("too many digits")
    if match[0].isdecimal():
        return Fraction(int(match[0]))
    if match["parts"]:
        value = han_value(match["taken"]) / han_value(match["parts"])
    elif match["han"]:
        value = han_value(match["han"])
    elif match["vulgar"]:
        share = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
        value = int(match["integer"] or 0) + share
    else:
        value = decimal_value(match["digits"])
        if match["divisor"]:
            value /= decimal_value(match["divisor"].lstrip("-"))
            value *= -1 if match["divisor"].startswith("-") else 1
        if match["mixed"]:
            value += int(match["mixed"])
        if match["power"]:
            value = _power(value, match["power"])
        if exponent := match["e"] or match["tens"]:
            value *= _power(Fraction(10), exponent)
    if match["half"]:
        value += Fraction(1, 2)
    if match["scaled"]:
        terms = (term[1] or decimal_value(term[0]) for term in TERM.finditer(match["scaled"]))
        value = compound_value([value, *terms])
    if match["scale_before"]:
        value *= SCALES_BEFORE[caseless(match["scale_before"])]
    if match["suffix"] and match["currency"]:  # Without a currency sign, 300K is a temperature.
        value *= SUFFIXES[match["suffix"].lower()]
    return -value if match["sign"] or match["inner_sign"] else value


def _power(base: Fraction, written: str) -> Fraction:
    exponent = int(written.translate(SUPERSCRIPTS).strip("^{}()"))
    if abs(exponent) * len(str(base)) > 2 * MOST_DIGITS:
        raise ValueError("too many digits")
    return base**exponent


def spell(value: Fraction) -> str:
    """One spelling for each value: a decimal where that is exact and short, else a fraction."""
    for places in range(31 if value.denominator > 1 else 0):
        if 10**places % value.denominator == 0:
            digits = str(abs(value) * 10**places).zfill(places + 1)
            return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}"
    return str(value)
