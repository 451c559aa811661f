"""Helpfulness: whether an answer holds its question's keywords, and how early."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalmake.scorers.pfgen.length import FREE, READ, WORTHLESS, discount

Rule = Mapping[str, Any]


def helpfulness(answer: str, rules: Sequence[Rule]) -> tuple[float, list[str]]:
    """The best score of any beginning of the answer, and the labels of the rules unmet there."""
    met = [(*_position(rule, answer[:READ]), 1 - rule.get("importance", 1)) for rule in rules]
    last = min(len(answer), WORTHLESS)

    def score(length: int) -> float:
        unmet = (factor for position, _, factor in met if position > length)
        return float(math.prod(unmet, start=discount(length)))

    # Past the free characters, the score rises only where a rule is met.
    lengths = [min(last, FREE), last, *(int(at) for at, _, _ in met if FREE < at <= last)]
    best, length = max((score(length), length) for length in lengths)
    return best, [label for position, label, _ in met if position > length]


def _position(rule: Rule, text: str) -> tuple[float, str]:
    """How many characters must be read before the rule is met, and the label that decides it."""
    if "t" in rule:
        match = re.search(rule["t"], text)
        position, label = match.end() if match else math.inf, rule["t"]
    else:
        deciding, children = (max, rule["and"]) if "and" in rule else (min, rule["or"])
        position, label = deciding((_position(c, text) for c in children), key=lambda at: at[0])
    return position, rule.get("name", label)
