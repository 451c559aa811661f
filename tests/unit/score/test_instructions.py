"""IFEval."""

import random

import nltk
import pytest

from evalmake.errors import EvalmakeError
from evalmake.scorers.ifeval.instructions import CHECKS
from evalmake.scorers.ifeval.language import is_written_in
from public_data import public_rows
from scored_cells import scored_cell

AT_LEAST, ENGLISH = "at least", "the weather is lovely today and we are going for a walk"
# Each instruction's arguments, a response that follows it, and one that does not.
CASES = {
    "existence": ({"keywords": ["sun", "C++"]}, "Sunny c++", "Sunny c"),
    "frequency": ({"keyword": "a", "relation": "less than", "frequency": 2}, "A", "A a"),
    "forbidden_words": ({"forbidden_words": ["cat"]}, "cats", "A Cat."),
    "letter_frequency": ({"letter": "#", "let_relation": AT_LEAST, "let_frequency": 2}, "##", "#"),
    "response_language": ({"language": "de"}, "Das Wetter ist heute sehr schön", ENGLISH),
    "number_sentences": ({"relation": AT_LEAST, "num_sentences": 2}, "Go. Now!", "Dr. No came."),
    "number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    "number_words": ({"relation": AT_LEAST, "num_words": 3}, "it's on", "is on"),
    "nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'a\n\n"So, b',
        "so\n\nb",
    ),
    "number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a [b]"),
    "postscript": ({"postscript_marker": "P.S."}, "a\np. s. b", "a\nPS b"),
    "number_bullet_lists": ({"num_bullets": 2}, "**a**\n* b\n - c", "* a\n* b\n* c"),
    "constrained_response": ({}, "My answer is maybe.", "Maybe."),
    "number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "*a* * *"),
    "multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 Day 2",
        "Day 1 Day",
    ),
    "json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "title": ({}, "<<A>> b", "<< >> b"),
    "two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi", "Hi. Say hi."),
    "end_checker": ({"end_phrase": "Bye."}, '"Well, bye."', "Bye. Well"),
    "quotation": ({}, '"a\nb"', '"'),
    "capital_word_frequency": (
        {"capital_relation": AT_LEAST, "capital_frequency": 2},
        "A, B",
        "A b",
    ),
    "english_capital": ({}, ENGLISH.upper(), ENGLISH.title()),
    "english_lowercase": ({}, ENGLISH, "das wetter ist heute sehr schön"),
    "no_comma": ({}, "a b", "a, b"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_each_instruction(name):
    arguments, follows, breaks = CASES[name.partition(":")[2]]
    assert CHECKS[name](follows, **arguments) and not CHECKS[name](breaks, **arguments)


def test_a_text_of_doubtful_language_gets_one_verdict():
    """Unseeded, langdetect takes this for Catalan three times in four."""
    assert len({is_written_in.__wrapped__("hotel taxi", "ca") for _ in range(30)}) == 1


def row(response, *names):
    asked = {"instruction_id_list": list(names), "kwargs": [{"num_words": None}] * len(names)}
    return {"question": "q", "responses": [response]} | asked


def test_strict_and_loose(tmp_path):
    both = "startend:quotation", "punctuation:no_comma"
    cell = scored_cell(tmp_path, [row('Sure:\n"a"', *both), row("", both[1])], "ifeval")
    assert [s["followed_strict"] for s in cell.samples] == [[False, True], [False]]
    assert [s["followed_loose"] for s in cell.samples] == [[True, True], [False]]
    assert [s["missed"] for s in cell.samples] == [
        [f"{both[0]}, though followed loosely"],
        [both[1]],
    ]
    assert (cell.value("prompt_strict"), cell.value("prompt_loose")) == (0, 0.5)
    with pytest.raises(EvalmakeError, match="punctuation:no_comma"):
        scored_cell(tmp_path, [row("a", "punctuation:no_coma")], "ifeval")


@pytest.mark.slow
def test_agreement_with_lm_eval_on_gpt4s_responses(tmp_path, monkeypatch):
    """Without NLTK's downloaded data, lm-eval cannot judge the two kinds that need sentences."""
    monkeypatch.setattr(nltk, "download", lambda *_, **__: None)
    # It draws another letter for one such as "#", and guesses languages at random.
    monkeypatch.setattr("langdetect.DetectorFactory.seed", 0)
    random.seed(0)
    from lm_eval.tasks.ifeval.utils import process_results

    said = (r["response"] for r in public_rows("ifeval/gpt4_responses.jsonl.xz"))
    prompts = public_rows("ifeval/prompts.jsonl.xz")
    rows = [r | {"question": "q", "responses": [t]} for r, t in zip(prompts, said, strict=True)]
    agreed = {"strict": [], "loose": []}
    for asked, sample in zip(rows, scored_cell(tmp_path, rows, "ifeval").samples, strict=True):
        for at, name in enumerate(asked["instruction_id_list"]):
            one = asked | {"instruction_id_list": [name], "kwargs": [asked["kwargs"][at]]}
            try:
                theirs = process_results(one, asked["responses"])
            except LookupError:
                continue
            for way, same in agreed.items():
                same.append(theirs[f"inst_level_{way}_acc"] == [sample[f"followed_{way}"][at]])
                if not same[-1]:
                    print(way, asked["key"], name)
    print({way: (sum(same), len(same)) for way, same in agreed.items()})
    assert all(len(same) > 750 and sum(same) >= 0.99 * len(same) for same in agreed.values())
