"""The `choice` scorer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import discourse, markup
from evalmake.scorers.answers.graded import HEDGE, Found, Graded, Grader, verdict
from evalmake.scorers.answers.options import NATIVE_LETTERS, Mention, Options, wording
from evalmake.scorers.answers.reading import Reader, read, without_lead_in
from evalmake.scorers.answers.statements import PASSAGE_CHARS, Statement
from evalmake.scorers.answers.vocabulary import said

JOINT = re.compile(
    rf"(?:{markup.ALTERNATIVE.pattern})|(?:, |\band |/|&|、|(?-i:(?![A-Z])){said('and')}) ?",
    re.IGNORECASE,
)
DISCUSSED = re.compile(
    r"\)? (?:is|are|was|were|does|do|has|have|would|can|only|refers|describes)"
    rf"|\)?(?: ?{said('is')})? ?{said('wrong', 'not_after')}"
)
# What may link an option to the word that judges it: "C ist also richtig".
LINK = rf"[ .:)-]*(?:{said('is')} ?)?(?:{said('so', 'the')} ?)?"
REJECTED = re.compile(
    r"[ .:)-]*(?:is |are )?(?:also |clearly )?(?:incorrect|wrong|false|not (?:correct|right|the))"
    rf"|[ .:)]*(?:❌|✗|isn't|cannot|can't)|(?!\.){LINK}{said('wrong')}",
    re.IGNORECASE,
)
ENDORSED = re.compile(
    r"[ .:)-]*(?:(?:is|seems) (?:the )?(?:correct|right|best)|correct\b|✓|✅"
    rf")|(?!\.){LINK}(?!{said('wrong')}){said('right')}",
    re.I,
)
# The stop after a label ends no sentence, unless the next one plainly starts.
LABEL_STOP = re.compile(r"(^|\W)([A-Z])\. (?!(?:That|This|So|Therefore|Thus|It|I)\b)")
# An option's text is given as the answer at the end of a clause, or as the subject of "is".
ASSERTED = re.compile(rf"[\"')]*(?: ?$|[,;:(]| \(| (?:is|are|was|were) the\b|{said('ending')})")
CLOSED = re.compile(rf" ?(?:$|[.,:;()。—-]|because|since|{said('because', 'ending')})")
# In "(a) The current is 3 A. (b) The power is 36 W", the letters label parts of the question.
PARTS = re.compile(r"(?<!\w)\(?a\) [^\n]{10,300}?\s+\(?b\) ")
PART_LABEL = re.compile(r"(?:^|(?<=[.;:,]) |(?<=\n))\(?[a-j]\) (?=\S+ \S+ \S)")
CUE = re.compile(
    r"(?:\b(?:is|be|it's|so|thus|therefore|hence|leaves|with|choose|matches)|→"
    rf"|{said('is', 'so')})[,:]? (?:{discourse.ADVERB},? )?$"
)


@dataclass(frozen=True)
class ChoiceReader(Reader):
    options: Options

    def verbatim(self, statement: Statement) -> Found | None:
        """An option whose text begins among the words that lead in, such as "Probably true"."""
        text = statement.text
        lead_in = text.removesuffix(without_lead_in(text))
        for word in re.finditer(r"\w+", lead_in):
            rest = text[word.start() :]
            option = self.options.text_at(wording(rest), 0)
            if option and word.start() + option.end > len(lead_in):
                return self.stated(replace(statement, text=rest))
        return None

    def stated(self, statement: Statement) -> Found | None:
        passage = re.sub(r"^(?:either|both) ", "", wording(statement.text), flags=re.I)
        mention = self.options.at(passage)
        if not mention:
            # "The answer is 42 metres, which is option C."
            if statement.form in ("box", "aside", "after") or (
                statement.form == "label" and len(markup.sentences(passage)) > 1
            ):
                return None
            found = self._only(markup.first_sentence(passage), "stated")
            return found and replace(found, tentative=found.rule == "option-text")
        rest = passage[mention.end :]
        if statement.form == "box" and not mention.marked and re.match(r" ?[-+^_(\\\d]", rest):
            return None  # A variable in a formula.
        if statement.form == "box" and passage.islower() and len(passage) == 1:
            return Found(mention.letter, "boxed", tentative=True)
        if REJECTED.match(rest):
            return None
        found = self._unless_hedged(passage, mention, statement.rule)
        return replace(found, tentative=mention.by_text and statement.form == "after")

    def opening(self, start: str) -> Found | None:
        passage = self._without_part_labels(wording(start[:PASSAGE_CHARS]))
        mention = self.options.at(passage)
        if not mention:
            return None
        line, _, below = passage[mention.end :].partition("\n")
        following = self.options.at(below.strip())
        if following and ord(following.letter) == ord(mention.letter) + 1:
            return None  # It goes through the options in turn.
        if REJECTED.match(line) or ENDORSED.match(line):
            return None
        found = self._unless_hedged(passage, mention, "opening")
        if found == HEDGE and REJECTED.search(markup.first_sentence(line)):
            return None  # It begins by ruling several out.
        labelled = passage[: mention.end].endswith(")") and not DISCUSSED.match(line)
        if found == HEDGE or labelled or CLOSED.match(line):
            return found
        return None

    def concluding(self, end: str) -> Found | None:
        passage = self._without_part_labels(wording(end))
        mentions = self.options.within(passage)
        endorsed = {each.letter for each in mentions if ENDORSED.match(passage, each.end)}
        if len(endorsed) == 1:
            return self._found(endorsed.pop(), "endorsed")
        spans = [wording(span[1] or span[2]) for span in markup.bold_spans(end)]
        bold = {
            mention.letter
            for span in spans
            if (mention := self.options.at(span))
            and mention.end >= len(span.rstrip(".)"))
            and not REJECTED.match(passage.rpartition(span)[2])
        }
        lines = passage.splitlines()
        last = "".join(markup.sentences(LABEL_STOP.sub(r"\1\2) ", passage))[-1:])
        if len(bold) == 1 and len(self.options.within(last)) < 2:
            return self._found(bold.pop(), "bold")
        if len(lines) > 1 and all(self.options.at(line.lstrip("- ")) for line in lines[-2:]):
            return None  # The end of a list of the options.
        return self._only(last, "conclusion")

    def _without_part_labels(self, passage: str) -> str:
        """Drop each small letter that heads a part, unless its option or a verdict follows it."""

        def kept(label: re.Match[str]) -> str:
            end = label.end() - 1
            judged = DISCUSSED.match(passage, end) or ENDORSED.match(passage, end)
            return label[0] if judged or self.options.text_at(passage, label.end()) else " "

        return PART_LABEL.sub(kept, passage).lstrip() if PARTS.search(passage) else passage

    def _only(self, sentence: str, rule: str) -> Found | None:
        """The one option that a sentence affirms. Letters outrank texts."""
        clause = re.split(r"\b(?:so|therefore|but|leaving)\b", sentence, flags=re.I)[-1].strip(" ,")
        clause = markup.before(re.compile(r"\b(?:because|since|rather than)\b|, not\b"), clause)
        if markup.NEGATIVE.search(clause) and not self.options.text_at(clause, 0):
            return None
        mentions = self.options.within(clause)
        letters = [each for each in mentions if not each.by_text]
        bare = discourse.OPENING_ADVERB.sub("", clause)
        cued = [
            each
            for each in letters
            if each.marked or bare == each.letter or CUE.search(clause[: each.end - 1])
        ]
        named = {each.letter for each in (letters if cued else mentions)}
        if len(named) > 1:
            return HEDGE if markup.ALTERNATIVE.search(clause) else None
        if not cued and not any(
            each.by_text and ASSERTED.match(clause, each.end) for each in mentions
        ):
            return None
        return self._found(named.pop(), rule if cued else "option-text")

    def _unless_hedged(self, passage: str, mention: Mention, rule: str) -> Found:
        rest = markup.first_sentence(f"_{passage[mention.end :]}")
        reason = markup.REASON.search(rest)
        for joint in JOINT.finditer(rest):
            other = self._after(joint)
            if not other or other.letter == mention.letter or DISCUSSED.match(rest, other.end):
                continue
            if reason and reason.start() < joint.start() and " be" not in joint[0]:
                continue
            adjacent = not rest[1 : joint.start()].strip(" ,.()")
            if adjacent or other.marked or (not other.by_text and joint[0].startswith("or")):
                return HEDGE
            if " be" in joint[0]:
                return HEDGE
        return self._found(mention.letter, rule)

    def _after(self, joint: re.Match[str]) -> Mention | None:
        """The option that a joint leads to. Its text may begin in the joint: "or probably true"."""
        for space in re.finditer(" ", joint[0]):
            start = joint.start() + space.end()
            option = self.options.text_at(joint.string, start)
            if option and start < joint.end() < option.end:
                return option
        return self.options.at(joint.string, joint.end())

    def _found(self, letter: str, rule: str) -> Found:
        return (
            Found(letter, rule) if letter in self.options.letters else Found(None, "no-such-option")
        )


def _letter(target: str) -> str:
    written = markup.fold(target).strip(" ()")
    return NATIVE_LETTERS.get(written, written)


@dataclass(frozen=True)
class ChoiceGrader(Grader):
    """Targets are letters. Without `choices`, any letter is valid."""

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        found = read(text, ChoiceReader(Options(choices)), truncated)
        return verdict(found, set(map(_letter, targets)).__contains__)

    def check_target(self, target: str) -> None:
        if not re.fullmatch("[A-Z]", _letter(target)):
            raise EvalmakeError(
                f"The target {target[:60]!r} is not an option's letter. Give a capital, such as B."
            )
