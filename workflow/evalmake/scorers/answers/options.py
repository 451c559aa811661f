"""Recognise a mention of one option of a multiple-choice question, by letter or by text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from evalmake.scorers.answers import markup
from evalmake.scorers.answers.vocabulary import LATIN, SPACED, entries, said

NAMED = rf"(?:{said('the')} ?)?{said('option')}:? ?"
LETTER = re.compile(
    rf"[\"'「]?(?P<named>(?i:(?:the )?(?:option|choice|letter|answer)s?):? |{NAMED}"
    rf"|(?=[a-z]){said('the')} (?=[A-Z]\W*$))?[\"']?"
    r"(?:[(\[【<] ?(?P<enclosed>[A-Za-z])(?: ?[)\]】>]|(?=[,:.] ))"
    rf"|(?P<bare>[A-Za-z])(?:(?={said('ending')})"
    rf"|(?![{LATIN}0-9+^=_]|['.-][{LATIN}]|\. coli| ?[=×]))"
    r"[)\"'」]?)"
)
NATIVE_LETTERS = {
    native: latin
    for alphabets in entries("letters")
    for alphabet in alphabets
    for native, latin in zip(alphabet.split(), ascii_uppercase, strict=False)
} | dict(zip("①②③④⑤⑥⑦⑧⑨⑩", ascii_uppercase, strict=False))
_AS_LATIN = NATIVE_LETTERS | {k: v for table in entries("lookalikes") for k, v in table.items()}
# Many are words too, so one is a label only after "option", or where its clause ends.
NATIVE_LABEL = re.compile(
    rf"(?:(?P<named>{said('option')} ?)|(?<![\w{SPACED}ก-๛])(?<!\d )"
    r"|(?<=[はが])|(?=[①-⑩])(?<![①-⑩]))"
    rf"(?P<letter>{'|'.join(sorted(_AS_LATIN, key=len, reverse=True))})"
    rf"(?:(?<=[①-⑩])(?![①-⑩])|(?(named)(?![\w{SPACED}ก-๛])"
    rf"|(?= ?(?:$|[-).,:;\n。、]|{said('or', 'because', 'ending', 'is', 'right', 'wrong')}))))"
)
# After "A", "I" or a small letter, these show that it is a label, not an article or a pronoun.
AFTER_LABEL = re.compile(
    r" ?(?:$|[^ A-Za-z0-9\"'])| (?:because|since|as|is|and|or|but|which|with|for|if|given|based|due"
    rf"|here|seems|though|although)\b|(?<=[AI]) {said('because', 'or', 'is', 'right', 'wrong')}"
)


@dataclass(frozen=True, slots=True)
class Mention:
    """`marked` says that it cannot be anything but a letter, as in "(B)" or "option B"."""

    letter: str
    end: int
    marked: bool = False
    by_text: bool = False


def wording(passage: str) -> str:
    """A passage as it is compared with the options: plain, with Latin labels, digits ungrouped."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", markup.prose(passage))
    if text.isascii():
        return text
    return NATIVE_LABEL.sub(lambda label: (label["named"] or "") + _AS_LATIN[label["letter"]], text)


class Options:
    def __init__(self, choices: Sequence[str]) -> None:
        self.letters = ascii_uppercase[: len(choices) or None]
        texts = [wording(markup.fold(choice)[:1000]).rstrip(".。") for choice in choices]
        self.texts = dict(zip(self.letters, texts, strict=False))

    def at(self, passage: str, start: int = 0) -> Mention | None:
        """The option that is mentioned at this place. After a letter, its text is passed over."""
        text = self.text_at(passage, start)
        match = LETTER.match(passage, start)
        if not match:
            return text
        written = match["enclosed"] or match["bare"]
        marked = bool(match["enclosed"] or match["named"] or match[0].endswith(")"))
        letter = written.upper()
        gap = re.compile(r"[ .:,(\"-]*").match(passage, match.end())
        own = self.text_at(passage, gap.end(), letter) if gap else None
        if own and (marked or written.isupper()):
            return Mention(letter, own.end, marked=True)
        # An option's text may itself start like a letter: "B cells", "A and C", "I only".
        if text and (text.end > match.end() or letter not in self.letters):
            return text
        doubtful = written.islower() or written in "AI"
        if doubtful and not marked and not AFTER_LABEL.match(passage, match.end()):
            return None
        if letter not in self.letters and not (marked and written.isupper()):
            return None
        return Mention(letter, match.end(), marked)

    def text_at(self, passage: str, start: int, only: str | None = None) -> Mention | None:
        """The option with the longest text that stands at this place as whole words."""
        found = []
        for letter, text in self.texts.items():
            if text and only in (None, letter):
                for begin in {start, _after_article(passage, start)}:
                    for words in {text, text[_after_article(text, 0) :]}:
                        end = begin + len(words)
                        same = words and passage[begin:end].lower() == words.lower()
                        if same and not _goes_on(passage, end):
                            exact = passage[start:end] == text
                            found.append((end, exact, letter))
        if not found:
            return None
        end, _, letter = max(found, key=lambda each: (each[0], each[1], -ord(each[2])))
        return Mention(letter, end, by_text=True)

    def within(self, sentence: str) -> list[Mention]:
        """Every mention in a sentence."""
        found: list[Mention] = []
        for start in re.finditer(rf"(?<![{LATIN}0-9.'/°-])\S", sentence):
            passed = found and start.start() < found[-1].end
            if not passed and (mention := self.at(sentence, start.start())):
                found.append(mention)
        return found


ARTICLE = re.compile(r"[\"'「]?(?:(?:the|an?) )?", re.IGNORECASE)
SAME_WORD = re.compile(
    rf"(?<=[{SPACED}0-9])(?:[{SPACED}0-9]|-[A-Za-z])|(?<=\d)(?:[.,/:]\d|[\^²³√π]| ?[×+] ?\d)"
)


def _after_article(passage: str, start: int) -> int:
    article = ARTICLE.match(passage, start)
    return article.end() if article else start


def _goes_on(passage: str, end: int) -> bool:
    return bool(SAME_WORD.match(passage, end))
