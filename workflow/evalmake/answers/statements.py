"""Find the places where a response says what its answer is."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evalmake.answers.markup import NOT_MID_WORD

# Reading a bounded passage at a bounded number of places keeps time linear in any response.
PASSAGE_CHARS = 600
BOX_CHARS = 2000
MOST_PLACES = 100

Form = Literal["box", "claim", "label", "aside"]


@dataclass(frozen=True, slots=True)
class Statement:
    """The passage that should open with an answer, and how it was announced.

    A claim ("the answer is") promises an answer. A label ("Answer:") may instead head a whole
    solution. An aside ("wait, it's") counts only if it holds an answer and little else.
    A `conditional` one says what the answer would be in some other case.
    """

    text: str
    form: Form
    start: int
    conditional: bool = False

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
MARKER = re.compile(
    rf"{NOT_MID_WORD}(?:"
    rf"(?P<claim>\b{NOUN}{GAP}{ABOUT}{GAP}(?:\b{VERB}(?:\b|(?=n't))|(?=can ?not be|can't be))"
    rf"|\bfinal answer{GAP}[:=\n-]|<answer>|\b(?:respuesta|réponse|antwort|resposta|risposta)"
    r"(?: \w{1,10})? (?:es(?: la)?|est(?: la)?|ist|lautet|é|è)\b"
    r"|(?:答え|正解|正答|解答|回答|答|(?:適切|正しい)な?(?:選択肢|もの|の))(?:は|としては)"
    r"|(?:答案|正确选项|正確選項|最终结果)(?:应该?|應該?|就)?"
    r"(?:[是为為选選]|(?=不是))|(?:故|所以|因此|应该?|本题)[选選]择?|(?:정답|답)은)"
    rf"|(?P<label>\b(?:{NOUN}|ans|final_answer|respuesta|réponse|antwort|resposta|ответ)"
    rf"(?: \([\w ]{{1,20}}\))?{GAP}(?:[:=→]|- )|^[#* ]{{0,8}}answer{GAP}$"
    rf"|(?:答え|正解|正答|解答|回答|答案|答|정답){GAP}[:】]|答え(?= ))"
    r"|(?P<hashes>(?<!#)####(?!#))"
    r"|(?P<aside>\b(?:wait|actually|sorry|oops|correction|on reflection|on second thought|mistake)"
    r"\b[^\n]{0,60}?\b(?:it's|it is|should be|must be|I meant?|make that)\b|\bcorrection:"
    r"|\bI(?:'ll|'d| will| would)? (?:choose|pick|select|go with|say)\b)"
    r"|(?P<after> (?:is|must be|would be) (?:the|my|our) (?:(?:final|correct|right|best) )?answer\b"
    r"| is the (?:correct|right|best) (?:option|choice|one)\b|が(?:正解|答え)))",
    re.IGNORECASE | re.MULTILINE,
)
# Words before a marker which show that the answer is only supposed, or is someone else's.
UNMEANT = re.compile(
    r"\b(?:(?:if|whether|suppose|assume|assuming|unless|(?:might|may|could|people|many|some)"
    r" (?:think|say|guess|assume|believe))(?: that)? (?:the|my|our)(?: final| correct)?"
    r"|(?:check|checking|verify|verifying|test|testing) (?:the|my|our|this)"
    r"|wrong|incorrect|common|tempting|naive|previous|earlier|initial|original|your|their|his|her"
    r"|\w(?<!\bit)(?<!that)(?<!here)'s) [*_]*$|(?:如果|假设|もし)\w{0,2}$",
    re.IGNORECASE,
)
CONDITION = re.compile(r"\b(?:if|had|otherwise|without|unless)\b(?:[^.\n]|\.\d)*$", re.IGNORECASE)
JSON_VALUE = re.compile(r' ?(?:"((?:[^"\\\n]|\\.)*)"|([\w.+-]+))(?=,\s*"|\s*\})')
CLAUSE_START = re.compile(r"\n|[.!?:,;] |[。、]|\b(?:so|therefore|thus|hence|but|means)\b", re.I)
BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-z]) {0,3}|\bboxed(?=\{)")
BRACE = re.compile(r"\\.|[{}]")


def statements(text: str) -> list[Statement]:
    """The statements of a folded text, last first."""
    return sorted([*_marked(text), *boxes(text)], key=lambda found: -found.start)


def _marked(text: str) -> Iterator[Statement]:
    for marker in deque(MARKER.finditer(text), MOST_PLACES):
        start, end = marker.span()
        earlier = text[max(0, start - 100) : start]
        passage = text[end : end + PASSAGE_CHARS].partition("</answer>")[0]
        if marker["after"]:
            yield Statement(CLAUSE_START.split(earlier)[-1], "aside", start)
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
            conditional = "would be" in marker[0] and bool(
                CONDITION.search(earlier) or re.match(r"[^.\n]* if ", passage)
            )
            yield Statement(passage, "claim" if marker["claim"] else "label", start, conditional)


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
    listed = re.fullmatch(r"(?:,?(or)(?:maybe|possibly|perhaps)?|,?and|,)(\w=)?", bare)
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
