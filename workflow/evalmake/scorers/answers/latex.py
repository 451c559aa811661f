"""Give a mathematical answer one spelling, in LaTeX that math-verify reads as it was meant."""

import re

from evalmake.scorers.answers.notation import COMMA_GROUPED
from evalmake.scorers.answers.number_context import readable
from evalmake.scorers.answers.numerals import SCALE
from evalmake.scorers.answers.quantities import CURRENCY, SUPERSCRIPTS, quantities, spell

TEXT = r"\\(?:text(?:bf|it|rm|normal)?|mbox|mathrm)"
SYMBOLS = str.maketrans(
    {"π": r"\pi ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "±": r"\pm ", "∪": r"\cup "}
    | {"≤": r"\le ", "≥": r"\ge ", "θ": r"\theta ", "°": "", "`": "", "\n": " "}
)
UNITS = (
    r"degrees?|radians?|dollars?|cents?|percent|units?|inch(?:es)?|feet|foot|ft|miles?|[ckm]m|kg"
    r"|(?:centi|kilo)?met(?:er|re)s?|seconds?|minutes?|hours?|days?|years?|ways|mph"
)
REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\\\", "\ue000"),  # A matrix's row break is set aside, or its end would read as `\ `.
        (r"(?<![\d}])(0|\d{4,})\{,\}|\{,\}(?!\d{3}(?!\d)|\d\d\{,\})", r"\1."),  # A decimal comma.
        (rf"(?<=\d),(?=\d\d? ?(?!\$){CURRENCY})", "."),
        (rf"(?!\$){CURRENCY}", ""),
        (r"\{,\}|,\\! *|(?<=\d)\\,(?=\d{3})", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])|\\[!()\[\]]|\\?[$%]|\*\*", ""),
        (r"\\[,;: ]|\\q?quad|~", " "),
        (r"\s+", " "),
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree", ""),
        (r"^ ?\\(?:boxed|mathbf|boldsymbol)\{((?:[^{}]|\{[^{}]*\})*)\} ?$", r"\1"),
        (r"[ .,。]+$", ""),
        (rf"{TEXT} ?\{{ ?(or|and) ?\}}", r" \1 "),
        (rf"{TEXT}\{{([ei])\}}", r"\1"),
        (r"\\varnothing|∅|^ ?\\\{ ?\\\} ?$", r"\\emptyset"),
        (
            rf"(?<=[\d}})a-z])(?: ?{TEXT} ?\{{(?! ?{SCALE})[A-Za-z ./()]*\}}"
            rf"(?:\^\{{?\d\}}?)?)+$",
            "",
        ),
        (rf"{TEXT} ?\{{([^{{}}]*)\}}", r"\1"),
        (rf"(?<=[\d}}a-z]) (?:square |cubic |sq\.? )?(?:{UNITS})(?:\^\d|[²³])?$", ""),
        (r"(?:√|(?<![\\a-z])sqrt) ?(?:\(([^()]*)\)|\{([^{}]*)\}|(\d+|[a-z]))", r"\\sqrt{\1\2\3}"),
        (r"(?<![\\a-z])pi\b", r"\\pi"),
        (r"\\frac ?(\d) ?", r"\\frac{\1}"),
        (r"(\\frac\{[^{}]*\}) ?(\d)", r"\1{\2}"),
        (r"\\sqrt ?(\d)", r"\\sqrt{\1}"),
        (r"([_^])\{(\w)\}(?!\d)", r"\1\2"),
        (r"\\([lg]e)q(?![a-z])", r"\\\1"),
        (r"^ ?\(([A-Z])\) ?$", r"\1"),
    ]
]
NUMERIC = re.compile(rf"(?>(?:[-\d.,/{{}}^ ¼-¾⅐-⅞]|\\frac|\\times|\\cdot|{SCALE})+)")
ASSIGNMENT = re.compile(r"[a-zA-Z] ?= ?")


def normalise(answer: str) -> str:
    """Drop wrappers, spacing and units. A rational number is spelt as `number` spells it."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda run: f"^{{{run[0].translate(SUPERSCRIPTS)}}}", answer)
    text = text.translate(SYMBOLS)
    for pattern, replacement in REWRITES:
        text = pattern.sub(replacement, text)
    text = text.strip()
    assigned = ASSIGNMENT.match(text)
    if number := rational(text[assigned.end() :] if assigned else text):
        return f"{text[0]}={number}" if assigned else number
    if re.fullmatch(r"[A-Za-z]{3,}(?: [A-Za-z]+)*", text):
        return text.lower()
    text = re.sub(r",? (?:or|and) ", ",", text)
    # A space matters only where it ends a command's name, or parts two numbers.
    text = re.sub(r"(\\[a-zA-Z]+ (?=[a-zA-Z])|\d (?=\d))| ", lambda space: space[1] or "", text)
    return text.replace("\ue000", r"\\ ")


def rational(text: str) -> str | None:
    """The spelling of a text that is one rational number and nothing else."""
    # In a formula, a comma that groups no digits parts two values.
    if not NUMERIC.fullmatch(text) or "," in re.sub(rf"(?<!\d){COMMA_GROUPED}", "", text):
        return None
    passage = readable(re.sub(r"^- ", "-", text))
    numbers = quantities(passage)
    # `readable` flattens braces, which would turn \frac{1}{2}^3 or 2^{1}0 into other numbers.
    if len(numbers) != 1 or re.search(r"\} ?[\^\d]|\\frac.*\^", text):
        return None
    number = numbers[0]
    whole = (number.start, number.end) == (0, len(passage))
    return spell(number.value) if whole and number.value is not None else None
