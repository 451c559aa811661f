"""Remove what only decorates an answer: Unicode variants, Markdown and LaTeX wrappers."""

import re
import unicodedata

from evalmake.scorers.answers.vocabulary import said

# Not NFKC, which reads 10² as 102 and 1½ as 11/2, and is quadratic on runs of combining marks.
VARIANTS = (
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000", " ")
    | dict.fromkeys("\u200b\u200e\u200f\u061c\u2060\ufeff\ufe0f", "")
    | dict.fromkeys("−‐‑‒–﹣", "-")
    | dict.fromkeys("⁄∕", "/")
    | {"’": "'", "‘": "'", "“": '"', "”": '"', "〜": "~", "￥": "¥"}
    | {"،": ",", "٬": ",", "٫": ".", "٪": "%", "؟": "?", "؛": ";", "।": ".", "ʼ": "'"}
    # Hindi and Bengali letters with a dot below have two encodings.
    | {letter: unicodedata.normalize("NFC", letter) for letter in "\u095b\u095c\u09dc\u09df"}
)
VARIANT = re.compile(f"[{''.join(VARIANTS)}]")  # `str.translate` would look up every character.
# At the head of a long alternation, this spares it most of a text's positions.
NOT_MID_WORD = r"(?!(?<=[A-Za-z])[A-Za-z])"
CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>")
NATIVE_DIGIT = re.compile(r"[^\D0-9]")
# These commas part clauses and take no space after them, so they are never a decimal mark.
CLAUSE_COMMA = re.compile(r"[，،](?<=\d.)(?=\d)(?!\d{3}(?!\d))")
BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*|\\(?:textbf|mathbf)\{([^{}\n]{1,200})\}")

ARGUMENT = r"\s*(?:\{\s*([^{}]*?)\s*\}|(\d))"
FRACTION = re.compile(rf"\\[dtc]?frac{ARGUMENT}{ARGUMENT}")
DECORATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"<<[^<>\n]*=[^<>\n]*>>|</?(?:b|i|u|em|strong|code|p|answer)>", ""),
        (r"\{,\}|,\\! ?", ","),
        (r"\\(?:text[a-z]{0,6}|math[a-z]{2,4}|mbox|boxed|fbox|boldsymbol|underline)\b ?", ""),
        (r"\\(?:left|right|displaystyle)\b|\\[!()\[\]]|`", ""),
        (r"\^\{?\\circ\}?|\\degree", "°"),
        (r"\\(?:times|cdot)(?![a-z])", "×"),
        (r"\\approx", "≈"),
        (r"\\div", "÷"),
        (r"\\[,;: ]|\\q?quad|&(?==)|(?<=\d)~(?=000)", " "),
        (r"\\(?=[$%&#*_])", ""),
        # Asterisks between operands multiply. Others are emphasis or bullets.
        (r"(?<=[\d)])\*(?=[\d(])|(?<=[\w)%] )\*(?= )", "×"),
        (r"(?<=\d)\*\*(?=\d)", "^"),
        (r"\*+|(?<![^\W_])_+|_++(?![^\W_]|\{)", ""),
        (r"  +", " "),
    ]
]

# A full stop ends a sentence unless it follows an initial or a common abbreviation.
SENTENCE_END = re.compile(
    rf"\n|。|[.!?](?= |$)(?! Or\b| (?=[a-zа-я]){said('or')})"
    r"(?<!\bMr.)(?<!\bMrs.)(?<!\bDr.)(?<!\bSt.)(?<!\bR[sp].)(?<!रु.)(?<!రూ.)(?<!\bvs.)(?<!\bapprox.)(?<!\.[A-Za-z].)"
)
REASON = re.compile(
    r"\b(?:because|since|as(?! well)|which|given|whereas|while|although|though|not|rather than"
    rf"|instead of|unlike|but|however)\b|;|—|{said('because')}",
    re.IGNORECASE,
)
# Words that offer an answer as one possibility.
MAYBE = r"(?:maybe|perhaps|(?:quite )?possibly|potentially|probably|(?:(?:more|most|less) )?likely)"
# What leads from one answer to a rival one.
ALTERNATIVE = re.compile(
    r"(?:\b(?:or|maybe|perhaps|possibly|(?:could|might|may) (?:also |equally )?be)\b[ ,]*"
    rf"|(?:{said('or')}[ ,、]*){{1,2}})"
    rf"(?:(?:{MAYBE}|alternatively|rather|actually|in fact|even|else|also|about|it's|it is)"
    r"\b[ ,]*)*",
    re.IGNORECASE,
)
NEGATIVE = re.compile(
    r"\b(?:not|neither|nor|never|cannot|unable|incorrect|wrong|false|eliminated?|ruled? out"
    r"|tempting|unlikely|unclear|unsure|whether)\b|n't\b"
    rf"|{said('not', 'not_after', 'wrong')}",
    re.IGNORECASE,
)


def fold(text: str) -> str:
    """Like `fold_characters`, and without a model's control tokens."""
    text = text.replace("<|begin_of_box|>", "\\boxed{").replace("<|end_of_box|>", "}")
    return CONTROL_TOKEN.sub("", fold_characters(text))


def fold_characters(text: str) -> str:
    """Give digits, full-width forms, dashes, quotes and spaces their ASCII spelling."""
    if not text.isascii():
        text = VARIANT.sub(lambda found: VARIANTS[found[0]], CLAUSE_COMMA.sub(", ", text))
        text = NATIVE_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    return text.replace("\t", " ").replace("\r", "")


def plain(passage: str) -> str:
    """A short passage without Markdown or LaTeX wrappers. Dollar signs and braces remain."""
    for pattern, replacement in DECORATIONS:
        passage = pattern.sub(replacement, passage)
    return FRACTION.sub(_slashed, passage).strip()


def prose(passage: str) -> str:
    """Like `plain`, without the dollar signs and braces."""
    return re.sub(r"[${}]", "", plain(passage)).strip()


def _slashed(fraction: re.Match[str]) -> str:
    # The space keeps the whole part of 1\frac{1}{2} apart from the numerator.
    space = " " if fraction.string[fraction.start() - 1 : fraction.start()].isdigit() else ""
    return f"{space}{fraction[1] or fraction[2]}/{fraction[3] or fraction[4]}"


def sentences(passage: str) -> list[str]:
    return [part.strip() for part in SENTENCE_END.split(passage) if part.strip()]


def first_sentence(passage: str) -> str:
    start = 0
    for end in SENTENCE_END.finditer(passage):
        if sentence := passage[start : end.start()].strip():
            return sentence
        start = end.end()
    return passage[start:].strip()


def before(pattern: re.Pattern[str], passage: str) -> str:
    """The passage up to the first match that does not open it."""
    match = pattern.search(passage, 1)
    return passage[: match.start()] if match else passage


def bold_spans(passage: str) -> list[re.Match[str]]:
    """The emphasised spans, less those that label a step or a section."""
    return [
        span
        for span in BOLD.finditer(passage)
        if not re.search(r":\W*$|^\W*(?:Step|Case|Part)\b|^\d+\. ", span[1] or span[2])
        and not passage.startswith(":", span.end())
    ]
