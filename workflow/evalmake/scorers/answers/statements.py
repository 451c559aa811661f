"""Find the places where a response says what its answer is."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evalmake.scorers.answers.markup import MAYBE, NOT_MID_WORD
from evalmake.scorers.answers.vocabulary import SPACED, any_of, entries, languages, said, words

# Reading a bounded passage at a bounded number of places keeps time linear in any response.
PASSAGE_CHARS = 600
BOX_CHARS = 2000
MOST_PLACES = 100

Form = Literal["box", "claim", "label", "aside", "after"]


@dataclass(frozen=True, slots=True)
class Statement:
    """The passage that should open with an answer, and how it was announced.

    A claim ("the answer is") promises an answer. A label ("Answer:") may instead head a whole
    solution. An aside ("wait, it's") counts only if it holds an answer and little else, and
    so does a passage whose announcement comes after it ("... is the answer").
    A `conditional` one stands in parentheses, or says what the answer would be in some other
    case. A `labelled` one follows a colon.
    """

    text: str
    form: Form
    start: int
    conditional: bool = False
    labelled: bool = False

    @property
    def rule(self) -> str:
        return "boxed" if self.form == "box" else "stated"


GAP = r"[ *_}\"']{0,6}"
NOUN = (
    r"(?:answer|(?:correct|right|best|final|closest|most \w{1,12}) (?:option|choice|letter)"
    r"|final result|my choice)"
)
ABOUT = (
    r"(?: (?:to|for|of|in|here|choice|option|letter)\b[^\n.:=]{0,80}?|, \w{1,12},| \(\w{1,12}\))??"
)
VERB = r"(?:is|are|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes|equals)"
# A word between the answer's name and its verb, as in "la respuesta correcta es".
BETWEEN = rf"(?: (?!{said('not', 'not_after', 'wrong')})[{SPACED}]{{2,20}})"
# The longest name is taken whole, so that one language's verb cannot follow part of it.
NAME = rf"(?>{said('answer')})"
FINAL = rf"(?: {said('final', 'right')}){{0,2}}"
UNLINKED = any_of(
    word
    for code, own in languages().items()
    if own.get("omits_is")
    for word in words("answer", code)
)
_LETTERS = "|".join(letter for each in entries("letters") for letter in " ".join(each).split())
ANSWER_AHEAD = (
    rf"(?=[ *]{{1,4}}(?:— |[-$\\(₹৳]{{0,2}}\d|[$\\]|\(?(?-i:[A-Z]|{_LETTERS})(?![\w{SPACED}])))"
)
MARKER = re.compile(
    rf"{NOT_MID_WORD}(?:"
    rf"(?P<claim>\b{NOUN}{GAP}{ABOUT}{GAP}(?:\b{VERB}(?:\b|(?=n't))|(?=can ?not be|can't be))"
    rf"|\bfinal answer{GAP}[:=\n-]|<answer>|{said('announces')}(?![ *]*[.。])"
    rf"|{NAME}{BETWEEN}{{0,4}}?{GAP}(?:{said('is')}|(?={said('not')}))|{UNLINKED}{FINAL}{ANSWER_AHEAD})"
    rf"|(?P<label>\b(?:{NOUN}|ans|final_answer)"
    rf"(?: \([\w ]{{1,20}}\))?{GAP}(?:[:=→]|- )"
    rf"|^[#* ]{{0,8}}(?:answer|(?:\w{{1,12}} )?{NAME}{FINAL}){GAP}$"
    rf"|{NAME}{FINAL}{GAP}(?:[:=→】—]|- ))"
    r"|(?P<hashes>(?<!#)####(?!#))"
    r"|(?P<aside>\b(?:wait|actually|sorry|oops|correction|on reflection|on second thought|mistake)"
    r"\b[^\n]{0,60}?\b(?:it's|it is|should be|must be|I meant?|make that)\b|\bcorrection:"
    r"|\bI(?:'ll|'d| will| would)? (?:choose|pick|select|go with|say)\b)"
    r"|(?P<after> (?:is|must be|would be) (?:the|my|our) (?:(?:final|correct|right|best) )?answer\b"
    r"| is the (?:correct|right|best|closest) (?:option|choice|one)\b"
    rf"|(?<=[^\s,.:]) ?{said('announced')}(?!{FINAL}{GAP}(?:[:—-]|{said('is')})|{ANSWER_AHEAD})))",
    re.IGNORECASE | re.MULTILINE,
)
# Words before a marker which show that the answer is only supposed, or is someone else's.
UNMEANT = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming|unless|(?:might|may|could|people|many|some)"
    r" (?:think|say|guess|assume|believe))(?: that)? (?:the|my|our)(?: final| correct)?"
    r"|(?:check|checking|verify|verifying|test|testing) (?:the|my|our|this)"
    r"|wrong|incorrect|common|tempting|naive|previous|earlier|initial|original|your|their|his|her"
    r"|\w(?<!\bit)(?<!that)(?<!here)'s) [*_]*$"
    rf"|{said('if')}(?: {said('the')} ?| |\w{{0,2}})$|{said('wrong')}[ 的]?$",
    re.IGNORECASE,
)
CONDITION = re.compile(r"\b(?:if|had|otherwise|without|unless)\b(?:[^.\n]|\.\d)*$", re.IGNORECASE)
OPEN_PARENTHESIS = re.compile(r"(?<!\S)\([^\W\d]{2}(?:[^()\n]|\([^()\n]*\))*$")
JSON_VALUE = re.compile(r' ?(?:"((?:[^"\\\n]|\\.)*)"|([\w.+-]+))(?=,\s*"|\s*\})')
CLAUSE_START = re.compile(
    rf"\n|[.!?:,;] |[。、]|,(?!\d)|\b(?:so|therefore|thus|hence|but|means)\b|{said('so')}", re.I
)
BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-z]) {0,3}|\bboxed(?=\{)")
# What joins two boxes in a list, once its spaces and LaTeX are removed.
BETWEEN_BOXES = re.compile(rf"(?:,?(or)(?:,?{MAYBE.replace(' ', '')},?)?|,?and|,)(\w=)?")
BRACE = re.compile(r"\\.|[{}]")


def statements(text: str) -> list[Statement]:
    """The statements of a folded text, last first."""
    return sorted([*_marked(text), *boxes(text)], key=lambda found: -found.start)


def _marked(text: str) -> Iterator[Statement]:
    for marker in deque(MARKER.finditer(text), MOST_PLACES):
        start, end = marker.span()
        earlier = text[max(0, start - 100) : start]
        passage = text[end : end + PASSAGE_CHARS].partition("</answer>")[0]
        in_parentheses = bool(OPEN_PARENTHESIS.search(earlier))
        if marker["after"]:
            conditional = in_parentheses or bool(CONDITION.search(earlier))
            yield Statement(CLAUSE_START.split(earlier)[-1], "after", start, conditional)
        elif marker["hashes"]:
            # Markdown headings start the same way, but have words, and text under them.
            line, _, below = passage.partition("\n")
            if not (below.strip() and re.search(r"[^\W\d]{2}", line)):
                yield Statement(line, "claim", start)
        elif marker["aside"]:
            yield Statement(passage, "aside", start)
        elif not UNMEANT.search(earlier):
            if marker[0].endswith('":') and (value := JSON_VALUE.match(passage)):
                passage = (value[1] or value[2] or "").replace("\\\\", "\\")
            supposed = CONDITION.search(earlier) or re.match(r"[^.\n]* if ", passage)
            conditional = in_parentheses or ("would be" in marker[0] and bool(supposed))
            form: Form = "claim" if marker["claim"] else "label"
            yield Statement(passage, form, start, conditional, marker[0].endswith(":"))


def boxes(text: str) -> Iterator[Statement]:
    """The contents of each closed box. One that follows another in a list takes it in."""
    previous, previous_end = "", 0
    for box in deque(BOX.finditer(text), MOST_PLACES):
        end = _box_end(text, box.end())
        if end is None:
            continue
        content = text[box.end() : end]
        content = (content[1:-1] if content.startswith("{") else content).strip()
        gap = text[previous_end : box.start()]
        if previous and 0 < len(gap) < 40 and content != previous and (joint := _joint(gap)):
            content = f"{previous}{joint}{content}"[-BOX_CHARS:]
        previous, previous_end = content, end
        yield Statement(content, "box", box.end())


def _joint(gap: str) -> str | None:
    bare = re.sub(r"\\text|\\q?quad|\\[()\[\] ,;]|[${}*\s]", "", gap)
    listed = BETWEEN_BOXES.fullmatch(bare)
    if not listed:
        return None
    return f" or {listed[2] or ''}" if listed[1] else ", "


def _box_end(text: str, start: int) -> int | None:
    if not text.startswith("{", start):
        bare = re.compile(r"[^\s$]{1,40}").match(text, start)
        return bare.end() if bare else None
    depth = 0
    for brace in BRACE.finditer(text, start, start + BOX_CHARS):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    return None
