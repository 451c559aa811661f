"""Find the numbers in a short plain passage, each with its exact value."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from evalmake.answers.numerals import HAN, SCALES, WORDS, english_value, han_value

# Python refuses to print an integer of more than 4,300 digits.
MOST_DIGITS = 1000
CURRENCY = r"[$€£¥₹₩]"
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
EXPONENT = r"\^[{(]?[-+]?\d++(?!\.\d|/)[})]?|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]++"


def _number(group: str, point: str) -> re.Pattern[str]:
    whole = (
        rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:{group}\d\d)+{group}\d{{3}}"
        rf"|(?:[ ']\d{{3}})+(?![-/]))(?!\d)|\d++"
    )
    decimal = rf"(?:{whole})(?:{point}\d++)?|(?<![\w.]){point}\d++"
    han = rf"[{HAN}](?:[{HAN}]|点(?=[{HAN}])){{0,40}}"
    return re.compile(
        r"(?![A-Za-lo-z ])"  # Nothing below starts so, and most of a text does.
        rf"(?P<sign>(?<![0-9A-Za-z)%}}-])-|\bnegative |^minus |マイナス|[负負])?"
        rf"(?P<currency>{CURRENCY} ?)?(?P<inner_sign>(?<={CURRENCY})-)?(?<![A-Za-z\d_^])(?:"
        rf"(?P<parts>\d++|{han})分[の之](?P<taken>\d++|{han})"
        rf"|(?P<han>(?:(?:{decimal}) ?[十百千万萬億亿兆]{{1,2}}(?![米克瓦卡])){{1,6}}"
        rf"(?:{whole})?|{han})"
        rf"|(?:(?P<integer>\d++) ?)?(?P<vulgar>[¼-¾⅐-⅞])"
        rf"|(?:(?P<mixed>\d++) (?:and )?(?=\d{{1,2}}/\d))?(?P<digits>{decimal})"
        rf"(?: ?/ ?(?P<divisor>-?(?:{decimal}))"
        rf"|[eE](?P<e>[-+]?\d++)| ?[×x·] ?10(?P<tens>{EXPONENT})|(?P<power>{EXPONENT})|:00\b)?"
        rf")(?P<half> and a half)?(?P<scale>(?: (?i:{'|'.join(SCALES)})\b){{1,2}}|(?:[kKMB]|bn)\b)?"
    )


NUMBER = {False: _number(",", r"\."), True: _number(r"\.", ",")}
PERCENT = re.compile(r" ?(?:%|per ?cent\b|パーセント)")
SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}


@dataclass(frozen=True, slots=True)
class Quantity:
    """`value` is None for a division by zero, or a number too large to write down."""

    value: Fraction | None
    start: int
    end: int
    percent: bool = False
    money: bool = False


def quantities(passage: str, decimal_comma: bool = False) -> list[Quantity]:
    """The numbers in digits or numerals. Words count only at the start, as "one" is so common."""
    found = []
    if words := WORDS.match(passage):
        found.append(_quantity(english_value(words), words))
    for match in NUMBER[decimal_comma].finditer(passage):
        # A lone 一 or 千 inside a sentence is more often part of a word, as in 一共 or 千克.
        if match["han"] and len(match["han"]) == 1 and not _is_counted(match):
            continue
        try:
            value = _value(match, decimal_comma)
        except (ValueError, ZeroDivisionError):
            value = None
        found.append(_quantity(value, match))
    return found


def _is_counted(match: re.Match[str]) -> bool:
    after = match.string[match.end() :]
    return bool(re.match(r"\W|$|です|[个個人本只元円歳岁枚匹倍つ]", after)) and not re.match(
        r"[千万百]|一个", match[0] + after[: 1 if match.start() else 0]
    )


def _quantity(value: Fraction | None, match: re.Match[str]) -> Quantity:
    percent = PERCENT.match(match.string, match.end())
    money = bool(match.groupdict().get("currency"))
    return Quantity(value, match.start(), (percent or match).end(), bool(percent), money)


def _value(match: re.Match[str], decimal_comma: bool) -> Fraction:
    def decimal(written: str) -> Fraction:
        digits = re.sub(r"[. ']" if decimal_comma else r"[, ']", "", written)
        return Fraction(digits.replace(",", "."))

    if len(match[0]) > MOST_DIGITS:
        raise ValueError("too many digits")
    if match[0].isdecimal():
        return Fraction(int(match[0]))
    if match["parts"]:
        value = han_value(match["taken"]) / han_value(match["parts"])
    elif match["han"]:
        value = han_value(re.sub(r"[ ']", "", match["han"]))
    elif match["vulgar"]:
        share = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
        value = int(match["integer"] or 0) + share
    else:
        value = decimal(match["digits"])
        if match["divisor"]:
            value = value / decimal(match["divisor"])
        if match["mixed"]:
            value += int(match["mixed"])
        if match["power"]:
            value = _power(value, match["power"])
        if exponent := match["e"] or match["tens"]:
            value *= _power(Fraction(10), exponent)
    if match["half"]:
        value += Fraction(1, 2)
    for scale in (match["scale"] or "").lower().split():
        # Without a currency sign, 300K is a temperature.
        value *= SCALES.get(scale) or (SUFFIXES[scale] if match["currency"] else 1)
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
