"""The 25 kinds of instruction. Each takes a response and the arguments that the data names."""

import json
import re
from collections.abc import Callable
from typing import Any

from evalmake.scorers.ifeval.language import is_written_in, tokens
from evalmake.scorers.sentences import sentences

Check = Callable[..., bool]
CHECKS: dict[str, Check] = {}
_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}


def _checks(name: str) -> Callable[[Check], Check]:
    return lambda check: CHECKS.setdefault(name, check)


def _holds(count: int, relation: str, bound: Any) -> bool:
    if relation not in ("less than", "at least"):
        raise ValueError(f"a relation is 'less than' or 'at least', not {relation!r}")
    return (count < int(bound)) == (relation == "less than")


def _count(word: str, text: str, form: str = "{}") -> int:
    return len(re.findall(form.format(re.escape(word.strip())), text, re.IGNORECASE))


def _parts(text: str, divider: str) -> list[str] | None:
    """The stripped parts, or None if one is empty. A divider may also open or close the text."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else None


@_checks("keywords:existence")
def _has_keywords(text: str, keywords: list[str]) -> bool:
    return all(_count(word, text) for word in keywords)


@_checks("keywords:frequency")
def _keyword_frequency(text: str, keyword: str, relation: str, frequency: int) -> bool:
    return _holds(_count(keyword, text), relation, frequency)


@_checks("keywords:forbidden_words")
def _lacks_words(text: str, forbidden_words: list[str]) -> bool:
    return not any(_count(word, text, r"\b{}\b") for word in forbidden_words)


@_checks("keywords:letter_frequency")
def _letter_frequency(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    """Two prompts ask for `#` and `!`. The authors' code counts a random letter for those."""
    return _holds(text.lower().count(letter.strip().lower()), let_relation, let_frequency)


@_checks("language:response_language")
def _language(text: str, language: str) -> bool:
    return is_written_in(text, language)


@_checks("length_constraints:number_sentences")
def _sentence_count(text: str, relation: str, num_sentences: int) -> bool:
    return _holds(len(sentences(text)), relation, num_sentences)


@_checks("length_constraints:number_paragraphs")
def _paragraph_count(text: str, num_paragraphs: int) -> bool:
    paragraphs = _parts(text, "***")
    return paragraphs is not None and len(paragraphs) == num_paragraphs


@_checks("length_constraints:number_words")
def _word_count(text: str, relation: str, num_words: int) -> bool:
    return _holds(len(re.findall(r"\w+", text)), relation, num_words)


@_checks("length_constraints:nth_paragraph_first_word")
def _first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph.split() for paragraph in text.split("\n\n")]
    if not nth_paragraph <= sum(map(bool, paragraphs)) == num_paragraphs:
        return False
    opening = "".join(paragraphs[int(nth_paragraph) - 1][:1]).lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


@_checks("detectable_content:number_placeholders")
def _placeholders(text: str, num_placeholders: int) -> bool:
    stretches = (part for line in text.split("\n") for part in line.split("]")[:-1])
    return sum("[" in stretch for stretch in stretches) >= num_placeholders


@_checks("detectable_content:postscript")
def _postscript(text: str, postscript_marker: str) -> bool:
    marker = postscript_marker.strip()
    return bool(re.search(_POSTSCRIPTS.get(marker, re.escape(marker.lower())), text.lower()))


@_checks("detectable_format:number_bullet_lists")
def _bullets(text: str, num_bullets: int) -> bool:
    lines = (line.lstrip() for line in text.split("\n"))
    return sum(line[:1] in ("*", "-") and line[:2] != "**" for line in lines) == num_bullets


@_checks("detectable_format:constrained_response")
def _constrained(text: str) -> bool:
    return any(verdict in text for verdict in _VERDICTS)


@_checks("detectable_format:number_highlighted_sections")
def _highlights(text: str, num_highlights: int) -> bool:
    spans = [s for mark in (r"\*", r"\*\*") for s in re.findall(rf"{mark}([^\n*]*){mark}", text)]
    return sum(bool(span.strip()) for span in spans) >= num_highlights


@_checks("detectable_format:multiple_sections")
def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


@_checks("detectable_format:json_format")
def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?i:json)?|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return False
    return True


@_checks("detectable_format:title")
def _title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.strip("<>").strip() for title in titles)


@_checks("combination:two_responses")
def _two_responses(text: str) -> bool:
    answers = _parts(text, "******") or []
    return len(answers) == len(set(answers)) == 2


@_checks("combination:repeat_prompt")
def _repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


@_checks("startend:end_checker")
def _ending(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


@_checks("startend:quotation")
def _quoted(text: str) -> bool:
    return bool(re.fullmatch('".*"', text.strip(), re.DOTALL))


@_checks("change_case:capital_word_frequency")
def _capital_words(text: str, capital_relation: str, capital_frequency: int) -> bool:
    return _holds(sum(map(str.isupper, tokens(text))), capital_relation, capital_frequency)


@_checks("change_case:english_capital")
def _capitals(text: str) -> bool:
    return text.isupper() and is_written_in(text, "en")


@_checks("change_case:english_lowercase")
def _lowercase(text: str) -> bool:
    return text.islower() and is_written_in(text, "en")


@_checks("punctuation:no_comma")
def _no_comma(text: str) -> bool:
    return "," not in text
