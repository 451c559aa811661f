"""Decide which of a passage's numbers is the answer."""

import re

from evalmake.scorers.answers import markup
from evalmake.scorers.answers.graded import HEDGE, Found
from evalmake.scorers.answers.number_context import (
    EQUALS,
    OPERATOR,
    found_at,
    is_result,
    main_number,
    readable,
)
from evalmake.scorers.answers.numerals import WORDS, english_value
from evalmake.scorers.answers.quantities import Quantity, quantities, spell
from evalmake.scorers.answers.reading import Reader
from evalmake.scorers.answers.statements import Statement
from evalmake.scorers.answers.vocabulary import said

# What may stand between an announcement and its number.
PREFIX = re.compile(
    r"(?>(?:[\s$\"'(\[<「+~≈]|\w{1,12} ?=|either|between|a total of|at least|at most|US"
    rf"|{said('about')})*)"
)
CLAUSE_END = re.compile(r", |\b(?:and|so|if|when)\b|(?<![-+×/=÷(x]) \(")
LIST_ITEM = re.compile(r"^\W{0,4}(?:\d{1,2}[.)] |Step \d+)", re.MULTILINE)
NO_ANSWER = re.compile(rf"\W*(?:that )?(?:there (?:is|are) )?{said('no_number')}")
NUMBER_START = re.compile(rf"negative |minus |{WORDS.pattern}", WORDS.flags)
NUMBER_WORD = re.compile(
    r"\b(?:is|are|be|was|were|has|have|had|gets?|needs?|with|of|takes) (?=[a-z])"
)


class NumberReader(Reader):
    def stated(self, statement: Statement) -> Found | None:
        passage = readable(statement.text)
        if statement.form == "box":
            passage = re.sub(r"^- ", "-", " ".join(passage.split()))
        sentence = markup.first_sentence(passage)
        numbers = quantities(sentence)
        if NO_ANSWER.match(sentence) or (not numbers and is_only_words(statement)):
            return Found(None, "not-a-number")
        if not numbers:
            return None
        later = passage.partition(sentence)[2]
        if LIST_ITEM.match(passage) and LIST_ITEM.search(later):
            return None
        direct = PREFIX.fullmatch(sentence[: numbers[0].start])
        brief = direct and len(sentence[numbers[0].end :].split()) <= 2
        if statement.form == "label" and not brief and quantities(later):
            return None  # The label heads a worked solution.
        if statement.form in ("aside", "after"):
            alone = len(quantities(markup.before(markup.REASON, sentence))) == 1
            if not (direct and (alone or EQUALS.search(sentence))):
                return None
        if direct or statement.form == "box":
            return self._direct(sentence, numbers, statement.rule)
        if re.match(r"the same|in\b", sentence):
            return None  # A remark about the answer, not the answer.
        source = markup.first_sentence(statement.text)
        return self._bold(source, "stated") or self._sentence(sentence, "", "stated")

    def opening(self, start: str) -> Found | None:
        if re.match("[A-Za-z]", start) and not NUMBER_START.match(readable(start[:80])):
            return None
        passage = readable(start)
        sentence = markup.before(markup.REASON, markup.first_sentence(passage))
        numbers = quantities(sentence)
        if len(numbers) != 1 or not re.fullmatch(r"[\s$\"(]*", sentence[: numbers[0].start]):
            return None
        number, later = numbers[0], passage.partition(sentence)[2]
        unit = sentence[number.end :].strip(' $",)')
        if not re.fullmatch(r"(?:[^\W\d]|[°/²³]){0,12}(?: [^\W\d]+)?", unit):
            return None
        if (number.value == 1 and LIST_ITEM.match(passage)) or OPERATOR.match(later.strip()):
            return None
        # "16 eggs" may be a given. It is the answer if no calculation leads elsewhere.
        results = [each.value for each in quantities(later) if is_result(later, each)]
        if (unit or sentence[0].isalpha()) and results and number.value not in results:
            return None
        return found_at(markup.first_sentence(passage), numbers, number, "opening")

    def concluding(self, end: str) -> Found | None:
        if found := self._bold(end, "bold"):
            return found
        earlier = markup.sentences(LIST_ITEM.sub("", readable(end)))
        final = True
        while earlier:
            sentence = earlier.pop()
            if found := _in_words(sentence, final, alone=not re.search(r"\d", end)):
                return found
            if found := self._sentence(sentence, " ".join(earlier[-3:]), "last-number"):
                return found
            final = False
        return None

    def _direct(self, sentence: str, numbers: list[Quantity], rule: str) -> Found:
        """The first number, or the result of the calculation that it starts."""
        first = numbers[0]
        rest = markup.before(CLAUSE_END, markup.before(markup.REASON, sentence[first.end - 1 :]))
        signs = list(EQUALS.finditer(rest))
        if signs and OPERATOR.search(rest, 1, signs[0].start()):
            exact = [sign for sign in signs if sign[0] == "="] or signs
            result_at = first.end - 1 + exact[-1].end()
            first = next((each for each in numbers if each.start >= result_at), first)
        return found_at(sentence, numbers, first, rule)

    def _bold(self, passage: str, rule: str) -> Found | None:
        """The last emphasised number, unless the work goes on after it."""
        for span in reversed(markup.bold_spans(passage)):
            if found := self._sentence(readable(span[1] or span[2]), "", rule):
                line_start = passage.rfind("\n", 0, span.start()) + 1
                sentence = markup.sentences(readable(passage[line_start : span.end()]))[-1:]
                later = readable(passage[span.end() :])
                if quantities(later.removeprefix(markup.first_sentence(f"_{later}")[1:])):
                    return None
                rival = markup.ALTERNATIVE.match(later) or any(
                    self._sentence(each, "", rule) == HEDGE for each in sentence
                )
                return None if rival or "=" in later.partition("(")[0] else found
        return None

    def _sentence(self, sentence: str, earlier: str, rule: str) -> Found | None:
        numbers = [each for each in quantities(sentence) if not _is_pronoun(sentence, each)]
        if not numbers:
            return None
        results = [each for each in quantities(earlier) if is_result(earlier, each)]
        number = main_number(sentence, numbers, results[-1:], stated=rule == "stated")
        return found_at(sentence, numbers, number, rule)


def is_only_words(statement: Statement) -> bool:
    """Whether a label gives a few words and no number, as "Answer: any multiple" does."""
    words = markup.first_sentence(markup.prose(statement.text))
    has_number = re.search(rf"[\d\\$]|\b(?:{WORDS.pattern})", statement.text, WORDS.flags)
    return statement.labelled and 0 < len(words.split()) <= 6 and not has_number


def _in_words(sentence: str, final: bool, alone: bool) -> Found | None:
    """A number word that a verb asserts: at the very end, or in a text that has no digits."""
    for verb in reversed(list(NUMBER_WORD.finditer(sentence))):
        rest = sentence[verb.end() :]
        words = WORDS.match(rest)
        if not words or re.match(r"-| (?:of|or|to|as|that|way)\b", rest[words.end() :]):
            continue
        if alone or (final and words.end() == len(rest) and verb[0] != "of "):
            return Found(spell(english_value(words)), "last-number")
    return None


def _is_pronoun(sentence: str, number: Quantity) -> bool:
    """A number word that opens a longer sentence, as in "One way to check is..."."""
    return sentence[number.start].isascii() and sentence[: number.end].isalpha() and " " in sentence
