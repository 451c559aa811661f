"""A task's `language`: which tags it takes, and what is doubted without it."""

import re

import pytest
from babel.numbers import format_decimal
from pydantic import ValidationError

from evalmake.config.tasks import Task
from evalmake.scorers.answers import vocabulary

TASK = {"data": "rows.csv", "prompt": "{{ q }}", "target": "{{ a }}", "scorer": "number"}


@pytest.mark.parametrize(
    ("tag", "locale"),
    [("de", "de"), ("DE", "de"), ("de-CH", "de_CH"), ("pt_br", "pt_BR"), (False, "no")],
)
def test_a_tag_is_taken_as_people_write_it(tag, locale):
    assert Task.model_validate(TASK | {"language": tag}).language == locale


@pytest.mark.parametrize("tag", ["german", "xx", "de CH", "", "../de"])
def test_an_unknown_tag_is_refused(tag):
    with pytest.raises(ValidationError, match=f"unknown language '{tag}'"):
        Task.model_validate(TASK | {"language": tag})


@pytest.mark.parametrize("language", [*vocabulary.languages(), "de_CH", "es_MX", "ar_EG", "sv"])
def test_a_number_is_read_as_its_language_writes_it(graders, language):
    number = graders("number", language=language)
    for value in ("0.5", "3.125", "-12.75", "1234", "70000", "1234.567", "12345678.9"):
        written = format_decimal(value, locale=language, numbering_system="default")
        graded = number.grade(f"Answer: {written}", [written], [])
        assert (graded.extracted, graded.rule, graded.outcome) == (value, "stated", "correct")


@pytest.mark.parametrize(
    ("scorer", "response", "target", "doubted"),
    [
        ("number", "Antwort: 70.000", "70000", True),
        ("number", "Antwort: 70.000", "70", True),
        ("number", "Antwort: 70.000", "18", True),
        ("number", "Antwort: 2.125", "2125", True),
        ("number", "Antwort: 2125", "2.125", True),
        ("number", "Antwort: 3,125", "25/8", True),
        ("number", "Answer: 70,000", "70000", False),
        ("number", "Answer: 70,000", "18", False),
        ("number", "Answer: 26.667", "27", False),
        ("number", "Answer: 0.500", "500", False),
        ("number", "70.000 / 7 = 10.000. Antwort: 18", "18", False),
        ("math", "\\boxed{70.000}", "70000", True),
        ("math", "\\boxed{2,5}", "\\frac{5}{2}", True),
        ("math", "\\boxed{2,5}", "5,2", False),
    ],
)
def test_two_readings_are_doubted_until_a_language_is_set(
    graders, scorer, response, target, doubted
):
    assert (graders(scorer).grade(response, [target], []).rule == "two-readings") == doubted
    for language in ("en", "de"):
        graded = graders(scorer, language=language).grade(response, [target], [])
        assert graded.rule in ("stated", "boxed")


def test_a_target_that_may_group_thousands_is_doubted(graders):
    assert "`language: de`" in graders("number").doubt("70.000")
    assert "decimal comma" in graders("number", language="de").doubt("276,000")
    assert graders("number").doubt("276,000") is None
    assert graders("number", language="de").doubt("70.000") is None
    assert graders("number", language="en").doubt("70.000") is None


def test_decimal_comma_overrides_the_language(graders):
    number = graders("number", language="en", decimal_comma=True)
    assert number.grade("Answer: 70.000", ["70000"], []).outcome == "correct"


def test_every_word_is_under_a_known_key_and_is_matched():
    known = set(vocabulary.languages()["de"]) | {"omits_is", "final", "ending", "not_after"}
    known |= {"letters", "lookalikes", "minus", "counters", "scales_before", "not_scales"}
    for code, own in vocabulary.languages().items():
        assert set(own) <= known, code
    for key in known - {
        "omits_is",
        "letters",
        "lookalikes",
        "scales",
        "own_scales",
        "scales_before",
    }:
        pattern = re.compile(vocabulary.said(key))
        assert [word for word in vocabulary.words(key) if not pattern.fullmatch(word)] == []
