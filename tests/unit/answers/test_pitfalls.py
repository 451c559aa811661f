"""Misreadings that have moved published scores."""

import pytest

from evalmake.scorers.answers import grader

OPTIONS = ["red", "green", "blue", "pink"]


@pytest.mark.parametrize(
    ("scorer", "response", "target", "outcome"),
    [
        ("choice", "ANSWER: $B$", "B", "correct"),
        ("choice", "Don't know", "D", "unparsed"),
        ("choice", "The answer is a matter of taste.", "A", "unparsed"),
        ("choice", "So $\\boxed{E = mc^2 + A}$ holds.\nAnswer: C", "C", "correct"),
        ("number", "It costs $29.00", "29", "correct"),
        ("number", "The answer is 1,234,567.", "1234567", "correct"),
        ("number", "That makes 12 apples , .", "12", "correct"),
        ("number", "First 5, then more. So **18**", "18", "correct"),
        ("number", "The answer is 0.000000001", "0.000000002", "wrong"),
        ("math", "$\\boxed{840}$ and again $\\boxed{840}$", "840", "correct"),
        ("math", "$\\boxed{\\frac{1}{2^{99}}}$", "\\frac{1}{2^{100}}", "wrong"),
    ],
)
def test_reading(graders, scorer, response, target, outcome):
    assert (
        graders(scorer).grade(response, [target], OPTIONS * (scorer == "choice")).outcome == outcome
    )


@pytest.mark.slow
def test_a_power_tower_fails_only_its_own_sample():
    maths = grader("math", timeout_s=2)
    tower = maths.grade("$\\boxed{9^{9^{9^{9^{9}}}}}$", ["\\sqrt{2}"], [])
    after = maths.grade("$\\boxed{\\frac{2}{\\sqrt{2}}}$", ["\\sqrt{2}"], [])
    maths.close()
    assert (tower.score, after.score) == (0, 1)
