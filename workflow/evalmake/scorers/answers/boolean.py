"""The `boolean` scorer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import discourse, markup
from evalmake.scorers.answers.graded import HEDGE, Found, Graded, Grader, verdict
from evalmake.scorers.answers.reading import Reader, read
from evalmake.scorers.answers.statements import Statement
from evalmake.scorers.answers.vocabulary import SPACED, any_of, caseless, said, words

MEANINGS = {caseless(word): meaning for meaning in ("yes", "no") for word in words(meaning)}
# "No" is also a determiner, and "true" an adjective, so what follows must show that it is neither.
WORD = re.compile(
    rf"[\"'(\[「]?(?P<word>{any_of(MEANINGS)})(?!-[a-z])[\"')\]」]?"
    rf"(?= ?(?:$|[^\w {SPACED}ก-๛]|[ぁ-鿿]|{said('ending', 'because', 'or')})"
    r"| (?:because|since|as|and|or|but|if|it|he|she|they|the|this|that|there"
    r"|I|you|we|given|based|for|in|here)\b)",
    re.IGNORECASE,
)
RIVAL = re.compile(
    rf"[ ,.(]*(?:(?:but )?(?:it )?(?:{markup.ALTERNATIVE.pattern})|and |/ ?)", re.IGNORECASE
)
CUE = re.compile(
    r"(?:^|\b(?:is|are|be|it's|to|so|thus|therefore|hence|say|get|gives)[,:]? "
    r"|[=:→] ?)"
    rf"(?:{discourse.ADVERB} )?$",
    re.IGNORECASE,
)
DOUBT = re.compile(r"\b(?:whether|if|could|might|may|unsure|unclear|cannot|can't|know)\b", re.I)


class BooleanReader(Reader):
    def stated(self, statement: Statement) -> Found | None:
        passage = re.sub(r"^(?:either|both|an?) ", "", markup.prose(statement.text), flags=re.I)
        if word := WORD.match(passage):
            return _unless_hedged(word, statement.rule)
        sentences = markup.sentences(passage)
        if statement.form == "claim" or (statement.form == "label" and len(sentences) == 1):
            return _affirmed("".join(sentences[:1]), "stated")
        return None

    def opening(self, start: str) -> Found | None:
        word = WORD.match(markup.prose(start))
        if not word or re.match(
            r" (?:and|or) .*(?:=|\bis\b)| or \w+[?:]", word.string[word.end() :]
        ):
            return None  # An expression that is about to be evaluated, or the question again.
        return _unless_hedged(word, "opening")

    def concluding(self, end: str) -> Found | None:
        passage = markup.prose(end)
        if found := _affirmed("".join(markup.sentences(passage)[-1:]), "conclusion"):
            return found
        spans = (markup.prose(span[1] or span[2]).rstrip(".") for span in markup.bold_spans(end))
        bold = {MEANINGS[span] for span in map(caseless, spans) if span in MEANINGS}
        if len(bold) == 1:
            return Found(bold.pop(), "bold")
        # "The claim is false. Whales are mammals."
        first = markup.first_sentence(passage)
        verdict_first = re.match(
            r"(?:Th(?:e|is|at) (?:statement|claim|sentence)|That|This) is", first
        )
        return _affirmed(first, "conclusion") if verdict_first else None


def _unless_hedged(word: re.Match[str], rule: str) -> Found:
    meaning = MEANINGS[caseless(word["word"])]
    joint = RIVAL.match(word.string, word.end())
    other = WORD.match(word.string, joint.end()) if joint else None
    differs = other and MEANINGS[caseless(other["word"])] != meaning
    return HEDGE if differs else Found(meaning, rule)


def _affirmed(sentence: str, rule: str) -> Found | None:
    """The last word of a sentence that is given as a verdict: "so it is false"."""
    cued = [
        word
        for word in WORD.finditer(sentence)
        if CUE.search(before := sentence[max(0, word.start() - 30) : word.start()])
        or (before.endswith(", ") and word["word"].lower() in ("yes", "no"))
    ]
    if not cued:
        return None
    found = _unless_hedged(cued[-1], rule)
    clause = re.split(r"\b(?:so|therefore|but)\b", sentence[: cued[-1].start()])[-1]
    return None if found != HEDGE and DOUBT.search(clause) else found


def _meaning(target: str) -> str | None:
    return (MEANINGS | {"1": "yes", "0": "no"}).get(caseless(markup.fold(target).strip(" .\n")))


@dataclass(frozen=True)
class BooleanGrader(Grader):
    """Yes is the same as true, and no as false. The extracted answer is "yes" or "no"."""

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        found = read(text, BooleanReader(), truncated)
        return verdict(found, {_meaning(target) for target in targets}.__contains__)

    def check_target(self, target: str) -> None:
        if _meaning(target) is None:
            raise EvalmakeError(
                f"The target {target[:60]!r} is not yes, no, true, false, 1 or 0. Map it to one of"
                " them in the task's `target`, or use `scorer: text`."
            )
