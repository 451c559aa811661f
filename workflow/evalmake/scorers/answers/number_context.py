"""What the words around a number say about it: a result, a circumstance, or one of two guesses."""

import re
from collections.abc import Sequence
from itertools import pairwise

from evalmake.scorers.answers import markup
from evalmake.scorers.answers.graded import HEDGE, Found
from evalmake.scorers.answers.quantities import Quantity, spell
from evalmake.scorers.answers.vocabulary import SPACED, said

EQUALS = re.compile(r"[=≈]|\bequals\b")
OPERATOR = re.compile(r"[+×÷/·^]|(?<![a-z])[-x](?![a-z])|\b(?:times|plus|minus|divided by)\b")
UNIT = rf"[ $]*(?P<unit>(?:[^\W\d]|[°€{SPACED}])*?(?: [a-z]+)??)[ $]*"
RIVAL = re.compile(
    rf"{UNIT}[ ,.(]*(?:(?i:but it|though it) )?(?i:{markup.ALTERNATIVE.pattern})(?:\w ?= ?)?[ $]*"
)
RESTATED = re.compile(
    r"(?P<unit> ?[^\W\d]*?),? (?:\(|\(?(?:or|which is|i\.e\.,?|≈) )(?:about |approximately )?"
)
# Each in the smallest unit of its kind.
UNIT_SIZES = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
UNIT_SIZES |= {"month": 1, "year": 12, "cent": 1, "dollar": 100, "ounce": 1, "pound": 16}
UNIT_SIZES |= {"inche": 1, "feet": 12, "yard": 36, "g": 1, "gram": 1, "kg": 1000, "ml": 1}
UNIT_SIZES |= {"liter": 1000, "cm": 1, "m": 100, "meter": 100, "km": 10**5, "kilometer": 10**5}
RANGE = re.compile(rf"[ $]*(?:to|-|~|{said('to')})[ $]*")
LISTED = re.compile(rf"[ $]*(?:, ?|,? ?and |、|{said('and')})[ $]*")
# A number that is only a part of an expression, a time of day or a ratio.
PART_BEFORE = re.compile(r"(?:\\[a-z]+|√|sqrt|\d:|[\d)] ?[+×÷^/]|\d -|\w/)[ (\[]*$")
PART_AFTER = re.compile(
    r" ?(?:\\(?:pi|sqrt|frac|pm|ln|log|sin|cos)|[π√^]|pi\b|sqrt|[+×÷] ?[\d$(\\a-z])|:\d| - \d|\.\d"
    r"| (?:hours?|feet|minutes?)(?: and)? \d+ (?:min|inch|sec)"
)
BOUND = re.compile(r"\b(?:(?:more|less|fewer|greater) than|not) \$?$")
COPULA = re.compile(
    rf"(?:\b(?:is|are|was|were|be|total of)|[=≈:]|{said('is')})(?: about| approximately)? ?\$?$"
)
CIRCUMSTANCE = re.compile(
    r"\b(?:in|for|after|over|per|on|from|with|among|across|during|within|by|at|every"
    rf"|{said('during')}"
    r"|to|(?<!total )of"
    r"|that (?:are|is))(?P<known> (?:all|the|these|those|his|her|their|day|week|year)\b)*[ $]*$"
)
# Between two numbers, these show that the second only qualifies the first.
QUALIFIER = re.compile(
    r"(?: [a-z]+){0,4} to (?!be |a )[a-z]+(?: (?:the|all|his|her|their|a|total|of|for))* \$?"
    r"|[^,=]* than(?: [a-z']+){0,2} \$?"
    r"|[^=]*\b(?:with|when|if|assuming|after [a-z]+ing|compared (?:to|with))"
    r"(?: [a-z]+){0,3}(?: =)? \$?"
)
NEW_CLAUSE = re.compile(r", (?:so|therefore|thus|meaning|which means)\b|; ")
ASIDE = re.compile(
    r"\([^()]*\)|\[\d+\]"
    r"|\b(?:because|since|(?<!did )(?<!do )(?<!are )not|rather than|instead of|out of)\b"
    r"(?:(?! then | so | (?:is|are|were) \$?\d+(?: [a-z]+)*$)[^,]|,\d)*"
)


def readable(passage: str) -> str:
    """A passage as `quantities` needs it."""
    text = re.sub(r"\^\{([-+]?\d+)\}", r"^\1", markup.plain(passage))
    return re.sub(r"[{}]|\$\$|\\(?:begin|end)\{\w+\}", "", text.replace("\\sqrt{", "√")).strip()


def is_result(passage: str, number: Quantity) -> bool:
    return _preceding(passage, number).rstrip(" $").endswith("=")


def main_number(
    sentence: str, numbers: Sequence[Quantity], results: Sequence[Quantity], stated: bool
) -> Quantity:
    """The last number that is neither in an aside nor a circumstance of an earlier number.

    In "she earns $18 in 7 days", that is 18. `results` are what was last calculated before.
    A sentence that is `stated` as the answer needs no other sign that 18 is the result.
    """
    asides = [range(*aside.span()) for aside in ASIDE.finditer(sentence)]
    kept = [each for each in numbers if not any(each.start in aside for aside in asides)]
    *earlier, last = kept or numbers
    worked = [each for each in (*earlier, last) if is_result(sentence, each)]
    calculated = [result.value for result in worked[-1:] or results]
    while earlier:
        rival = earlier[-1]
        gap = sentence[rival.end : last.start]
        qualifies = QUALIFIER.fullmatch(gap) and not re.search(r"\b(?:left|up) with", gap)
        if NEW_CLAUSE.search(gap) or (last.value in calculated and not re.search("when|if", gap)):
            break
        circumstance = CIRCUMSTANCE.search(_preceding(sentence, last))
        if not qualifies and not (
            circumstance
            and (
                circumstance["known"]
                or (stated and not CIRCUMSTANCE.search(_preceding(sentence, rival)))
                or any(each.value in calculated for each in earlier)
                or (rival.money and not last.money)
                or COPULA.search(_preceding(sentence, rival))
            )
        ):
            break
        last = earlier.pop()
    return last


def found_at(sentence: str, numbers: Sequence[Quantity], number: Quantity, rule: str) -> Found:
    """The answer that a number gives, unless its neighbours make it a hedge or a fragment."""
    index = numbers.index(number)
    around = numbers[max(0, index - 1) : index + 2]
    for left, right in pairwise(around):
        if _are_rivals(sentence, left, right, listing=rule in ("stated", "boxed")):
            return HEDGE
    earlier = _preceding(sentence, number)
    if (
        number.value is None
        or PART_BEFORE.search(earlier)
        or PART_AFTER.match(sentence, number.end)
        or BOUND.search(earlier)
        or (rule == "boxed" and re.match(r"[a-fi-knp-rx-z]\b", sentence[number.end :]))
    ):
        return Found(None, "not-a-number")
    also = [
        spell(other.value)
        for left, right in pairwise(around)
        if _is_restated(sentence, left, right)
        for other in (left, right)
        if other != number and other.value is not None
    ]
    return Found(spell(number.value), rule, tuple(also), number.percent)


def _is_restated(sentence: str, left: Quantity, right: Quantity) -> bool:
    """One amount in two units or forms: "120 minutes, or 2 hours"; "1/3 (about 0.33)"."""
    gap = RESTATED.fullmatch(sentence, left.end, right.start)
    if not gap or left.value is None or right.value is None:
        return False
    unit = re.match(r" ?([^\W\d]*)", sentence[right.end :])
    units = [
        gap["unit"].strip() or "dollar" * left.money,
        (unit and unit[1]) or "dollar" * right.money,
    ]
    sizes = [UNIT_SIZES.get(each.lower().removesuffix("s")) for each in units]
    if sizes[0] and sizes[1]:
        return left.value * sizes[0] == right.value * sizes[1]
    return _is_rounded(left, right)


def _are_rivals(sentence: str, left: Quantity, right: Quantity, listing: bool) -> bool:
    if left.value == right.value or left.percent != right.percent:
        return left.value != right.value and bool(RANGE.fullmatch(sentence, left.end, right.start))
    gap, after = sentence[left.end : right.start], sentence[right.end :]
    if len(gap) > 60:
        return False
    if rival := RIVAL.fullmatch(gap):
        # "120 minutes, or 2 hours" says one thing twice, and so does "1/3, or about 0.33".
        units = [rival["unit"], *re.findall(r"^ ?([^\W\d]+)", after)]
        converted = units[0] and units[1:] and units[0][:1] != units[1][:1]
        converted = converted or (left.money != right.money and "cent" in gap + after[:7])
        return not (converted or _is_rounded(left, right))
    earlier = _preceding(sentence, left)
    if RANGE.fullmatch(gap) and " - " not in gap:
        return not re.search(r"\bfrom \$?$", earlier)
    if LISTED.fullmatch(gap):
        return "between" in earlier or (
            listing and bool(re.match(r"[ $]*(?:[,)]|or|and|$)", after))
        )
    return False


def _is_rounded(exact: Quantity, rounded: Quantity) -> bool:
    if exact.value is None or rounded.value is None or "/" not in spell(exact.value):
        return False
    return any(round(exact.value, places) == rounded.value for places in range(1, 8))


def _preceding(passage: str, number: Quantity) -> str:
    return passage[max(0, number.start - 30) : number.start]
