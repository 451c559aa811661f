"""Decide which words of a response are its short free answer."""

import re
import unicodedata
from dataclasses import dataclass

from evalmake.scorers.answers import discourse, markup
from evalmake.scorers.answers.graded import HEDGE, Found
from evalmake.scorers.answers.reading import Reader
from evalmake.scorers.answers.statements import PASSAGE_CHARS, Statement
from evalmake.scorers.answers.vocabulary import said

EXPLANATION = re.compile(
    r",? \b(?:because|since)\b"
    r"|, (?:which|who|where|as|not|but|though|although|the|an?|it|located)\b"
    rf"| \((?!\W)| - |—|; | ?{said('ending')}|,? ?{said('because')}|,它"
)
COPULA = re.compile(r"\b(?:is|are|was|were|[Ii]t's|I meant)\b:? |は、?|是")
# In "the capital is thus Paris", the clause goes on.
CLAUSE_START = re.compile(
    r"\b(?:but|so|So|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )(?:[Tt]herefore|[Tt]hus))\b"
)
# What may stand between a copula and the answer: "was written by", "is clearly".
FILLER = re.compile(r"(?:[a-z]+ly )?(?:called |named |known as |(?:[a-z]+ )?(?:by|in|at|on) )?")
PREDICATE = re.compile(r" (?:(?:is|are|was|were) the|wrote|won|[a-z]+ed (?:it|the))\b")
QUOTED = re.compile(r"\"([^\"]+)\"|「([^」]+)」|『([^』]+)』|《([^》]+)》")
RIVAL = re.compile(
    rf"\S (?:or|Or|(?![A-Z]){said('or')}) \S|\((?:or|maybe) |(?:could|might) also be"
    rf"|(?=[ぁ-鿿]{{2}})(?!か){said('or')}"
)
CONNECTIVE = re.compile(r"(?:i|first|so|therefore|thus|hence|however|yes|no|step \d+)\b")
# A short sentence with one of these is a remark, and no name of a thing: "That one's easy."
TALK = re.compile(
    r"^(?:That|This|There|You|We|It|They)(?:'| [a-z])|^Thank(?:s| you)\b"
    r"|\b(?:there|here|you|has|have|does|depends)\b| question[.!]?$"
)
LIST = re.compile(r"(?:(?:^|\n) *(?:\d{1,3}[.)]|[-*•]) [^\n]{1,40}(?=\n|$)){2,}")
BULLET = re.compile(r"^ *(?:\d{1,3}[.)]|[-*•]) ", re.MULTILINE)


def normalise(answer: str) -> str:
    """Drop case, Latin accents, a leading article and the punctuation of prose.

    Other symbols stay, since they tell C from C++, -1 from 1 and one bracket from another.
    """
    text = markup.plain(markup.fold(answer)[:PASSAGE_CHARS])
    if not re.search(r"\w", text):
        return " ".join(re.sub(r"[\s\\$.,;:!?'\"。、]", "", text))
    text = re.sub("[${}\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = unicodedata.normalize("NFC", text).casefold()
    text = re.sub(r"(?<=\b\w\.) (?=\w\.)|\.(?!\d)|(?<=\d),(?=\d{3})|['\"「」『』《》]", "", text)
    text = re.sub(r"[,;:!?。、・]|(?<=[^\W\d])-(?=\w)", " ", text)
    return re.sub(r"^(?:the|an?) ", "", " ".join(text.split()))


@dataclass(frozen=True)
class TextReader(Reader):
    """`wanted` settles where an answer ends, as one may hold a full stop, a comma or an "or"."""

    wanted: frozenset[str]

    def verbatim(self, statement: Statement) -> Found | None:
        found = self._phrase(statement.text.lstrip(" :"), statement.rule)
        return found if found and found.value in self.wanted else None

    def stated(self, statement: Statement) -> Found | None:
        found = self._phrase(statement.text, statement.rule)
        if not found or found.value is None or found.value in self.wanted:
            return found
        if statement.form in ("aside", "after") and len(found.value.split()) > 3:
            return None
        if statement.form == "label":
            heading = discourse.PREAMBLE.match(statement.text)
            implied = self._implied(markup.first_sentence(statement.text), "stated")
            return implied or (None if heading else found)
        return found

    def opening(self, start: str) -> Found | None:
        found = self._phrase(start, "opening")
        if not found or found.value is None or found.value in self.wanted:
            return found
        sentence = markup.first_sentence(start)
        phrase = markup.before(EXPLANATION, sentence)
        chatter = (
            discourse.PREAMBLE.match(start) or CONNECTIVE.match(found.value) or TALK.search(phrase)
        )
        prose = COPULA.search(sentence) or PREDICATE.search(sentence) or ":" in sentence
        short = len(normalise(sentence).split()) <= 4 or phrase.istitle()
        return found if short and not (chatter or prose or start.startswith("#")) else None

    def concluding(self, end: str) -> Found | None:
        if (listed := [*LIST.finditer(end)]) and listed[-1].end() == len(end):
            return self._phrase(listed[-1][0], "last-line")
        if len(spans := markup.bold_spans(end)) == 1:
            line = end[: spans[0].start()].rpartition("\n")[2] + end[spans[0].end() :][:4]
            if not markup.NEGATIVE.search(line) and not markup.ALTERNATIVE.search(line):
                return self._phrase(spans[0][1] or spans[0][2], "bold")
        lines = end.strip("`\n ").splitlines() or [""]
        last = self._phrase(lines[-1].rpartition(": ")[2], "last-line")
        if last and last.value in self.wanted and not markup.NEGATIVE.search(lines[-1]):
            return last
        # Sentences that go on about the answer are passed over: "It is known for its tower."
        sentences = markup.sentences(
            re.sub(r"(?<=\b[A-Z]\.) (?=[A-Z]\.|[A-Z][a-z]+\W*$)", "\0", lines[-1])
        )
        for index, sentence in reversed(list(enumerate(sentences))):
            found = self._implied(sentence.replace("\0", " "), "conclusion")
            goes_on = index and re.match(
                r"(?:Its?|He|His|She|Her|They|Th(?:is|e city))\b", sentence
            )
            if found and not (goes_on and found.value and len(found.value.split()) > 2):
                return found
            if markup.NEGATIVE.search(sentence):
                break
        return last

    def _implied(self, sentence: str, rule: str) -> Found | None:
        """The complement in "The capital is X", or the subject in "X is the capital"."""
        clause = CLAUSE_START.split(sentence)[-1]
        if markup.NEGATIVE.search(markup.before(EXPLANATION, clause)):
            return None
        predicate = PREDICATE.search(clause)
        if predicate and (subject := normalise(clause[: predicate.start()])) in self.wanted:
            return Found(subject, rule)
        if not (copula := COPULA.search(clause)):
            return None
        found = self._phrase(complement := clause[copula.end() :], rule)
        if found and found.value in self.wanted:
            return found
        return self._phrase(FILLER.sub("", complement, 1), rule)

    def _phrase(self, passage: str, rule: str) -> Found | None:
        """A passage's first words, without an opening adverb if that leaves a wanted answer."""
        found = self._first_words(passage, rule)
        if found and found.value not in self.wanted:
            adverb = discourse.OPENING_ADVERB.match(passage)
            bare = self._first_words(passage[adverb.end() :], rule) if adverb else None
            if bare and bare.value in self.wanted:
                return bare
        return found

    def _first_words(self, passage: str, rule: str) -> Found | None:
        """The words that open a passage, up to the end of the sentence or an explanation."""
        passage = re.sub(r"^```\w*\n", "", passage.strip()[:PASSAGE_CHARS])
        if listed := LIST.match(passage):
            passage = BULLET.sub("", listed[0]).replace("\n", " ")
        line = passage.partition("\n")[0]
        sentence = markup.first_sentence(line)
        phrase = markup.before(EXPLANATION, sentence)
        ends = [end.start() for end in re.finditer(r"[.!?](?= )", line)][:5]
        for reading in (line, sentence, *(line[:end] for end in ends if ". Or" not in line)):
            if (value := normalise(reading)) in self.wanted:
                return Found(value, rule)
        if RIVAL.search(phrase) or RIVAL.match(sentence, len(phrase) + 1):
            return HEDGE
        if marked := QUOTED.match(phrase) or markup.BOLD.match(phrase):
            inner = normalise(next(filter(None, marked.groups())))
            if inner in self.wanted and not re.match(r",| and\b", phrase[marked.end() :]):
                return Found(inner, rule)
        value = normalise(phrase)
        return Found(value, rule) if value else None
