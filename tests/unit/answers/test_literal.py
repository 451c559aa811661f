"""The scorers that interpret nothing."""

import pytest

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import grader, literal

TWICE = "Pick: a. No, pick: B."


@pytest.mark.parametrize(
    ("name", "options", "response", "extracted", "outcome"),
    [
        ("exact", {}, " B\n", "B", "correct"),
        ("exact", {}, "B.", "B.", "wrong"),
        ("exact", {"strip": False}, " B", " B", "wrong"),
        ("exact", {"ignore_case": True}, "b", "b", "correct"),
        ("regex", {"pattern": r"ick: (\w)"}, TWICE, "B", "correct"),
        ("regex", {"pattern": r"ick: (\w)", "first": True}, TWICE, "a", "wrong"),
        ("regex", {"pattern": r"PICK: (\w)", "ignore_case": True}, TWICE, "b", "correct"),
        ("regex", {"pattern": r"<(\w)>|: ([A-Z])"}, TWICE, "B", "correct"),
        ("regex", {"pattern": r"[A-D]*"}, TWICE, "B", "correct"),
        ("regex", {"pattern": r"[A-D]*", "first": True}, TWICE, "B", "correct"),
        ("regex", {"pattern": r"\d"}, TWICE, None, "unparsed"),
    ],
)
def test_reading(name, options, response, extracted, outcome):
    graded = grader(name, **options).grade(response, ["B"], [])
    assert (graded.extracted, graded.outcome) == (extracted, outcome)


def test_a_pattern_that_never_ends_fails_its_sample_and_then_the_cell(monkeypatch):
    monkeypatch.setattr(literal, "SEARCH_TIMEOUT_S", 0.01)
    monkeypatch.setattr(literal, "MOST_TIMEOUTS", 2)
    endless, response = grader("regex", pattern=r"(a|aa)+$"), "a" * 60 + "!"
    assert endless.grade(response, ["a"], []).outcome == "grader_failed"
    with pytest.raises(EvalmakeError, match="nested repeats"):
        endless.grade(response, ["a"], [])
