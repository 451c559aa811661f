"""Find the verdict in what a judge wrote."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_TITLE = r"(?:verdict|score|rating|grade|judge?ment|decision)"
_OWN = r"(?:(?:my|final|overall|total|revised|corrected)[ _]){1,2}"
# Where a line, a sentence or a key of JSON begins.
_START = r"(?:(?:^|(?<=[.!?] ))[ \t>•_-]{0,8}(?:\d\. )?|[{,]\s{0,9}[\"']|^ {0,8}[\"'](?=\w+[\"']))"
_GAP = r"[\s\"'\[(_$]{0,8}(?:\\boxed\{(?:\\text\{)?)?"
_COLON = r"[\"'_]{0,2}(?: ?\([^()\n]{1,20}\))?[ \t]{0,3}(?:[:=]|[–—-] |\n(?!\s{0,8}1\. \w))"
_IS = r" is\b:?"
_THE_ANSWER_IS = r"(?:the|this|my) (?:\w+'s |given |final )?(?:answer|response|result) is:? "
_SCALED = r"(-?\d{1,6}(?:\.\d{1,6})?)(?!\d|[.,]\d)(?: ?(?:/|out of) ?(\d{1,6}))?"
# "No" and "a" are labels only where they do not begin a phrase, such as "no errors".
_PHRASE = r"(?:no|a) (?!(?:because|since|as|but|and|or|to|the|it|this)\b)(?-i:[a-z])"
_HEADED = rf"{_START}(?:{_OWN})?{_TITLE}"


class VerdictReader:
    """Reads the verdict that is marked most plainly, and of several such the last.

    So a judge's explanation, which may name other scores and answers, never outranks its verdict.
    """

    def __init__(self, labels: Mapping[str, float] | None, scale: Sequence[float] | None) -> None:
        self._scores = {label.casefold(): score for label, score in (labels or {}).items()}
        self._scale = scale
        words = "|".join(map(re.escape, sorted(self._scores, key=len, reverse=True)))
        verdict = _SCALED if scale else rf"(?!{_PHRASE})({words})()(?!_?[^\W_]|\?)"
        other = r"\d++" if scale else rf"(?:{words})(?!\w)"
        # What follows a verdict that is only one of two, or the start of a range.
        self._hedge = re.compile(
            rf" ?(?:/|or\b|to\b) ?{other}|[-–]{other}| ?[-–] ?{other}(?! \w)", re.I
        )
        bracketed = rf"\[\[ ?{verdict} ?\]\]"
        in_prose = "" if scale else f"(?:{_THE_ANSWER_IS})?"
        spoken = rf"\b(?:my (?:{_OWN})?{_TITLE}|final verdict){_IS}"
        own = rf"(?:{_HEADED}|\b{_OWN}{_TITLE}){_COLON}|{spoken}|<{_TITLE}>"
        forms = [
            ("brackets", rf"(?:^|[:.]|{_TITLE}(?:{_IS}| of)) {{0,8}}[\"']?{bracketed}"),
            ("stated", rf"(?:{own}){_GAP}{in_prose}{verdict}"),
            ("brackets", bracketed),
            ("stated", rf"(?<![a-z]){_TITLE}[\"']? ?[:=]{_GAP}{verdict}"),
            ("last-line", rf"^ {{0,8}}(?:\$*\\boxed\{{)?{verdict}[}}$]{{0,3}}[.!]?\Z"),
            ("stated", rf"{_START}(?:{_OWN})?(?:answer|result){_COLON}{_GAP}{verdict}"),
            ("opening", rf"\A(?!1\. \w){verdict}(?= ?[.,:;!\n(–—-])"),
        ]
        sentences = [rf"(?:{_START}|\b(?:the|an?) )(?:{_OWN})?{_TITLE}(?:{_IS}| of){_GAP}{verdict}"]
        if not scale:  # On a scale, "the answer is 8" is about the question.
            start = rf"(?:{_START}|, |\b(?:so|thus|therefore|hence|overall) )"
            stated = rf"(?:{_THE_ANSWER_IS}|(?:answer|result): )"
            sentences.append(rf"{start}{stated}{verdict}(?=[.!]|$|,? (?:because|since|as) )")
        self._forms = [(rule, re.compile(form, re.I | re.M)) for rule, form in forms]
        self._sentences = [("stated", re.compile(form, re.I | re.M)) for form in sentences]
        self._heading = re.compile(rf"{_HEADED} ?:", re.I | re.M)

    def read(self, text: str) -> tuple[str, float, str] | None:
        """The verdict as written, its score, and the rule that found it."""
        plain = re.sub(r"[*`#\r]", "", unicodedata.normalize("NFKC", text)).strip()
        # After "Verdict: unsure", no sentence of the explanation stands in for the verdict.
        sentences = [] if self._heading.search(plain) else self._sentences
        for rule, form in (*self._forms, *sentences):
            if found := list(form.finditer(plain)):
                match = found[-1]
                score = None if self._hedge.match(plain, match.end()) else self._score(match)
                return None if score is None else (match[1], score, rule)
        return None

    def _score(self, match: re.Match[str]) -> float | None:
        if not self._scale:
            return self._scores.get(match[1].casefold())
        (low, high), value = self._scale, float(match[1])
        return value if low <= value <= high and float(match[2] or high) == high else None
