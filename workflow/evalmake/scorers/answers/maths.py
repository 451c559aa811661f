"""The `math` scorer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import latex, markup
from evalmake.scorers.answers.equivalence import Equivalence, Undecided
from evalmake.scorers.answers.graded import (
    HEDGE,
    TWO_READINGS_RULE,
    Found,
    Graded,
    Grader,
    verdict,
    with_one_reading,
)
from evalmake.scorers.answers.notation import DECIMAL_COMMA, Notation
from evalmake.scorers.answers.number_reader import NumberReader, is_only_words
from evalmake.scorers.answers.reading import Reader, read
from evalmake.scorers.answers.statements import BOX, BOX_CHARS, Statement, boxes
from evalmake.scorers.answers.vocabulary import said

FORMULA = re.compile(
    r"\$\$[^$]+\$\$|(?<!\\)\$(?:\\.|[^$\n\\])+\$(?!\d)|\\\(.+?\\\)|\\\[(?s:.+?)\\\]"
)
JOINT = re.compile(rf"[ *]*(?:,? ?(?:and|or(?:,? {markup.MAYBE},?)?)|,)[ *]*")
NAME = re.compile(r"(?=.*[aeiou])[a-z ]{4,}")
BASE = re.compile(r"[\dA-F]+_\{?\d+\}?")
ASSERTING = re.compile(r"\b(?:is|are|be|equals|has|of) \**$")
QUALIFIED = re.compile(
    r"(?![^$]*\b(?:is|are|so|get|have)\b(?! (?:attained|achieved|reached)))"
    r".*\b(?:when|at|for|of|if|where|with|in|than|since|because)\b"
)
# Two or more letters in a row, other than a command, a function or a product such as 2xy.
WORD = re.compile(
    r"(?<![\\A-Za-z\d{])(?!(?:sqrt|sin|cos|tan|log|ln|pi|or|and)\b)[A-Za-z]{2,}"
    r"|[Ѐ-ӿ؀-๛ぁ-힣]"
)
ENDING = re.compile(rf" ?{said('ending')}$")


class MathReader(Reader):
    def stated(self, statement: Statement) -> Found | None:
        if statement.form == "box":
            return _expression(statement.text, "boxed")
        passage = re.sub(r"^[* ]*(?:either )?", "", statement.text)
        if BOX.search(markup.first_sentence(passage)):
            return None  # The box was read first, and held nothing.
        if formula := FORMULA.match(passage):
            heading = statement.form == "label" and "=" in passage[formula.end() :]
            return None if heading and "=" in formula[0] else _listed(formula, "stated")
        sentence = ENDING.sub("", markup.first_sentence(passage))
        if found := _bare(sentence, "stated"):
            return found
        if statement.form == "claim" and re.fullmatch(r"[A-Za-z]+\**", sentence):
            return NumberReader().stated(statement) or _expression(sentence, "stated")
        if is_only_words(statement):
            return _expression(sentence, "stated")
        if FORMULA.search(sentence):
            whole = statement.form == "claim" or passage.strip().rstrip(".") == sentence
            found = _last_formula(sentence, "stated") if whole else None
            return found and replace(found, tentative=True)
        return NumberReader().stated(statement)

    def opening(self, start: str) -> Found | None:
        line, _, below = start.partition("\n")
        if below and ("=" in line or re.match(r"\W*1[.)] ", line)):
            return None
        if FORMULA.fullmatch(line.rstrip(". ")) or (not WORD.search(line) and "=" not in line):
            return _expression(line, "opening")
        return None

    def concluding(self, end: str) -> Found | None:
        if re.fullmatch("[A-Za-z]+[.]?", end):
            return _expression(end, "conclusion")
        if BOX.search(end):
            return None  # It is empty or unclosed, and what surrounds it is only working.
        if word := re.search(r"\bis (?:an? )?\*\*([A-Za-z]+)\W*$", end):
            return _expression(word[1], "bold")
        formulas = list(FORMULA.finditer(end))
        later = end[formulas[-1].end() :] if formulas else end
        if formulas and not re.search(r"\d", later):
            return _last_formula(end, "last-formula")
        last = re.split(r"\b(?:is|are|get|equals)\b", "".join(markup.sentences(later)[-1:]))[-1]
        return _bare(last, "last-formula") or NumberReader().concluding(later)


def _expression(written: str, rule: str) -> Found | None:
    """Values joined by "or" are a hedge, unless they are given as a variable's solutions."""
    value = latex.normalise(written)
    if re.search(r"\bor\b", written) and not re.search(r"[=<>]|\\[lg]e", written):
        rivals = {latex.normalise(part) for part in re.split(r"\\text\{ ?or ?\}|\bor\b", written)}
        if len(rivals) > 1:
            return HEDGE
        value = rivals.pop()
    # In "3 \cdot 4 = 12", and in "\frac{1}{3} \approx 0.33", one side is the answer.
    value = value.partition("\\approx")[0] if not value.startswith("\\approx") else value[7:]
    left, equals, _ = value.partition("=")
    if equals and "," not in value and not re.search(r"(?<![\\a-z])[a-zA-Z]", left):
        value = value.rpartition("=")[2]
    value = latex.rational(value) or value
    if not value or value in ("answer", "your answer", "final answer", "?"):
        return None
    return Found(value, rule, percent="%" in written)


def _bare(sentence: str, rule: str) -> Found | None:
    """A formula written without delimiters."""
    clause = markup.before(markup.REASON, sentence)
    is_formula = not WORD.search(clause) or ("\\" in clause and "$" not in clause)
    return _expression(clause, rule) if is_formula else None


def _listed(formula: re.Match[str], rule: str) -> Found | None:
    """A formula, and those that follow it in a list."""
    passage = formula.string
    written = formula[0]
    while (joint := JOINT.match(passage, formula.end())) and (
        following := FORMULA.match(passage, joint.end())
    ):
        written += (" or " if "or" in joint[0] else ", ") + following[0]
        formula = following
    return _expression(written, rule)


def _last_formula(passage: str, rule: str) -> Found | None:
    """The last formula, less those that qualify an asserted one: "is $4$, at $x = 1$"."""
    formulas = list(FORMULA.finditer(passage))
    for index in range(len(formulas) - 2, max(len(formulas) - 6, -1), -1):
        formula = formulas[index]
        gap = passage[formula.end() : formulas[index + 1].start()]
        if markup.SENTENCE_END.search(f"{formula[0].rstrip('$')[-1]}{gap}_"):
            break
        if QUALIFIED.match(gap) and ASSERTING.search(passage[: formula.start()][-20:]):
            del formulas[index + 1 :]
            break
    first = formulas.pop()
    while formulas and JOINT.fullmatch(passage, formulas[-1].end(), first.start()):
        first = formulas.pop()
    return _listed(first, rule)


def _target(target: str, notation: Notation) -> str:
    """A target may be a whole solution, with its answer in a box or after "####"."""
    text = notation.formula_in_english(markup.fold(target.rpartition("####")[2]))
    boxed = [box.text for box in boxes(text)]
    return latex.normalise((boxed[-1] if boxed else text)[:BOX_CHARS])


def _differ_as_spelt(target: str, answer: str) -> bool:
    """Whether two spellings settle it. math-verify takes a word for a product, and drops a base."""
    return any(
        all(map(kind, (target, answer)))
        for kind in (latex.rational, NAME.fullmatch, BASE.fullmatch)
    )


@dataclass(frozen=True)
class MathGrader(Grader):
    """Compares spellings, then rational values, and only then asks math-verify."""

    timeout_s: float = 10.0
    language: str | None = None
    _equivalence: Equivalence = field(default_factory=Equivalence, init=False, repr=False)

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.language)

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        text = markup.fold_characters(text)
        graded = self._grade(text, targets, truncated)
        if self.language or graded.outcome != "wrong" or not re.search(r"\d[.,{]+\}?\d", text):
            return graded
        other = read(DECIMAL_COMMA.formula_in_english(text), MathReader(), truncated)
        wanted = [_target(each, way) for each in targets for way in (self._notation, DECIMAL_COMMA)]
        return replace(graded, rule=TWO_READINGS_RULE) if other.value in wanted else graded

    def _grade(self, text: str, targets: Sequence[str], truncated: bool) -> Graded:
        found = read(self._notation.formula_in_english(text), MathReader(), truncated)
        if found.percent and not any("%" in target for target in targets):
            share = latex.rational(f"{found.value}/100")
            found = replace(found, also=(share,) if share else ())
        wanted = [_target(target, self._notation) for target in targets]
        graded = verdict(found, wanted.__contains__)
        if found.value is None or graded.outcome == "correct":
            return graded
        for target in wanted:
            if _differ_as_spelt(target, found.value):
                continue
            try:
                if self._equivalence.holds(target, found.value, self.timeout_s):
                    return Graded(found.value, found.rule, "correct", 1.0)
            except Undecided as cause:
                graded = Graded(found.value, str(cause), "grader_failed", 0.0)
        return graded

    def spell_number(self, number: str) -> str:
        return with_one_reading(number)

    def check_target(self, target: str) -> None:
        text = _target(target, self._notation)
        braces = re.sub(r"\\[{}]", "", text)
        if not text or braces.count("{") != braces.count("}"):
            raise EvalmakeError(
                f"The target {target[:60]!r} is empty or has unbalanced braces."
                " Give LaTeX such as \\frac{1}{2}, or a solution with a \\boxed{} answer."
            )

    def votes(self, answers: Sequence[str | None]) -> Sequence[str | None]:
        distinct = set(filter(None, answers))
        if len(distinct) < 2 or all(map(latex.rational, distinct)):
            return answers
        return [answer and self._vote(answer) for answer in answers]

    def _vote(self, answer: str) -> str:
        if NAME.fullmatch(answer) or BASE.fullmatch(answer):
            return answer
        try:
            return self._equivalence.signature(answer, self.timeout_s) or answer
        except Undecided:
            return answer

    def close(self) -> None:
        self._equivalence.close()
