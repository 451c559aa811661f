"""The order in which a response is searched for its answer, whatever the kind of answer."""

import re
from dataclasses import replace
from typing import Protocol

from evalmake.scorers.answers import discourse
from evalmake.scorers.answers.graded import Found
from evalmake.scorers.answers.statements import Statement, statements
from evalmake.scorers.answers.vocabulary import said

LEAD_IN = re.compile(
    rf"(?>(?:{said('so', 'about')}(?=[ ,:])|— "
    r"|[\s:,、=≈→👉✅]|~(?!~)|\.\.\.|…|[•#]++ |- (?!\d)|[*_]++(?=[\s:])"
    r"|[>}]++(?=[\s:])(?! *(?:[\])}>.]|$))"
    rf"|(?:{discourse.ADVERB}|equal to|going to be|as follows|I (?:think|believe)|it's|it is)[ ,:]"
    # Before a name, these are part of the answer: "Still Life", "around Paris".
    r"|(?:then|simply|just|still|exactly|approximately|roughly|about|around)"
    r"[ ,:](?=(?-i:[^A-Z]|[A-Z]\b)))*)",
    re.IGNORECASE,
)
DENIAL = re.compile(
    rf"[*_]*(?!{said('no_number')})(?:not|n't|never|can ?not be|can't be)\b"
    r"(?![*_ ]*(?:true|false))[*_]*"
    rf"|{said('not')}(?= ?[^,.。\s])",
    re.IGNORECASE,
)
INSTEAD = re.compile(
    rf"\b(?:but(?: rather)?|it's|it is|rather|instead)\b|{said('instead')}", re.IGNORECASE
)
DENIAL_AFTER = re.compile(
    rf"([^\s。、]{{1,30}}?)(?<![.,]) ?{said('not_after')}(?:,? {said('instead')})?"
)
# What is said about an answer, in the place where the answer would stand.
REMARK = re.compile(
    r"[*_]*(?:(?:in)?correct|right|wrong|reasonable|consistent|verified|confirmed|unique|supported"
    r"|based on|(?:in|of) the form|(?:found|obtained|calculated|computed|determined|derived"
    r"|expressed|written|required|expected|supposed) (?:by|in|as|to|using|from))\b(?! angle)"
)


class Reader(Protocol):
    """Knows one kind of answer. Each method gives None where it sees nothing of that kind."""

    def stated(self, statement: Statement) -> Found | None:
        """The answer that a statement gives."""

    def opening(self, start: str) -> Found | None:
        """The answer that a response clearly opens with."""

    def concluding(self, end: str) -> Found | None:
        """The answer that the end of a complete response implies."""

    def verbatim(self, statement: Statement) -> Found | None:
        """An answer whose own first word would pass for a lead-in, a denial or a remark."""
        return None


def read(response: str, reader: Reader, truncated: bool) -> Found:
    """Take the last stated answer, else the opening one, else what the conclusion implies."""
    text = discourse.own_turn(response)
    if not text:
        return Found(None, "empty")
    for own in discourse.before_questions(text):
        if (found := _search(own, reader, False)).rule != "no-match":
            return found
    return _search(text, reader, truncated)


def _search(text: str, reader: Reader, truncated: bool) -> Found:
    denied: set[str] = set()
    found, place = _last_stated(text, reader, denied)
    found = found or reader.opening(text[: discourse.EDGE_CHARS])
    if found and (revision := discourse.after_retraction(text, place)):
        found = (None if truncated else _concluded(revision, reader)) or Found(None, "withdrawn")
    if not found and not truncated:
        found = _concluded(text, reader)
    if not found:
        return Found(None, "negated" if denied else "truncated" if truncated else "no-match")
    return Found(None, "negated") if found.value in denied else found


def _last_stated(text: str, reader: Reader, denied: set[str]) -> tuple[Found | None, int]:
    """An answer and its place. One that is only tentative counts if there is no other."""
    fallback: tuple[Found | None, int] = None, 0
    for statement in statements(text):
        if found := _affirmed(statement, reader, denied):
            if not (found.tentative or statement.conditional):
                withdrawn = fallback[0] and discourse.after_retraction(text, statement.start)
                return fallback if withdrawn else (found, statement.start)
            if not fallback[0]:
                fallback = found, statement.start
    return fallback


def _concluded(text: str, reader: Reader) -> Found | None:
    return next(filter(None, map(reader.concluding, discourse.endings(text))), None)


def _affirmed(statement: Statement, reader: Reader, denied: set[str]) -> Found | None:
    """Read a statement. What it says the answer is not goes into `denied`."""

    def part(passage: str) -> Found | None:
        return reader.stated(replace(statement, text=without_lead_in(passage)))

    if statement.form == "box":
        return reader.stated(statement)
    if found := reader.verbatim(statement):
        return found
    passage = without_lead_in(statement.text)
    if denial := DENIAL.match(passage):
        refused, *instead = INSTEAD.split(passage[denial.end() :].partition("\n")[0], maxsplit=1)
    elif denial := DENIAL_AFTER.match(passage):
        refused, instead = denial[1], [passage[denial.end() :]]
    else:
        return None if REMARK.match(passage) else part(passage)
    if REMARK.match(refused.lstrip()):
        return None
    if (found := part(refused)) and found.value is not None:
        denied.add(found.value)
        return part(instead[0]) if instead else None
    return None


def without_lead_in(passage: str) -> str:
    """A passage after the words and marks that only lead up to its answer."""
    lead_in = LEAD_IN.match(passage)
    return passage[lead_in.end() :] if lead_in else passage
