"""Remove what only decorates an answer: Unicode variants, Markdown and LaTeX wrappers."""

import re

# Not NFKC, which reads 10² as 102 and 1½ as 11/2, and is quadratic on runs of combining marks.
VARIANTS = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000\t", " ")
    | dict.fromkeys("\u200b\u2060\ufeff\ufe0f\r", "")
    | dict.fromkeys("−‐‑‒–﹣", "-")
    | dict.fromkeys("⁄∕", "/")
    | {"’": "'", "‘": "'", "“": '"', "”": '"', "〜": "~", "￥": "¥"}
)
# At the head of a long alternation, this spares it most of a text's positions.
NOT_MID_WORD = r"(?!(?<=[A-Za-z])[A-Za-z])"
CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>")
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
        (r"\\[,;: ]|\\q?quad|&(?==)", " "),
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
    r"\n|。|[.!?](?= |$)(?! Or\b)"
    r"(?<!\bMr.)(?<!\bMrs.)(?<!\bDr.)(?<!\bSt.)(?<!\bRs.)(?<!\bvs.)(?<!\bapprox.)(?<!\.[A-Za-z].)"
)
REASON = re.compile(
    r"\b(?:because|since|as(?! well)|which|given|whereas|while|although|though|not|rather than"
    r"|instead of|unlike|but|however)\b|;|—|因为|なぜなら",
    re.IGNORECASE,
)
# What leads from one answer to a rival one.
ALTERNATIVE = re.compile(
    r"(?:\b(?:or|maybe|perhaps|possibly|(?:could|might|may) (?:also |equally )?be)\b[ ,]*"
    r"|(?:または|もしくは|あるいは|或者?是?|还是|か)[ ,、]*)"
    r"(?:(?:maybe|perhaps|possibly|even|else|also|about|it's|it is)\b[ ,]*)*",
    re.IGNORECASE,
)
NEGATIVE = re.compile(
    r"\b(?:not|neither|nor|never|cannot|unable|incorrect|wrong|false|eliminated?|ruled? out"
    r"|tempting|unlikely|unclear|unsure|whether)\b|n't\b|ではな|ではあり|誤り|不是|不对|错误",
    re.IGNORECASE,
)


def fold(text: str) -> str:
    """Give full-width forms, dashes, quotes and spaces their ASCII spelling."""
    return CONTROL_TOKEN.sub("", text.translate(VARIANTS))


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
