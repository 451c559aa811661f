"""Seeded properties of the extractors."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
OPTIONS = ["red", "green", "blue", "pink"]
TARGETS = {"number": "7", "choice": "B", "boolean": "yes", "text": "Paris", "exact": "x"}
PIECES = [
    "answer is ",
    "\\boxed{",
    "}",
    "$",
    "**",
    "(",
    ")",
    "\n",
    "1",
    ",",
    ".",
    "/",
    "-",
    "B",
    "答え",
    "만",
    " Mio. ",
    "٫",
    "②",
    "İ",
    "000",
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
wrappers = st.sampled_from(["{}", "**{}**", "${}$", "\\({}\\)", "$\\boxed{{{}}}$", "`{}`"])
leads = st.sampled_from(
    ["The answer is {}.", "Answer: {}", "Final answer:\n\n{}", "答えは{}です。"]
)
numbers = st.integers(-(10**12), 10**12)


@SEEDED
@given(numbers, numbers, wrappers, leads, st.booleans())
def test_the_last_stated_number_is_read_however_it_is_dressed(
    graders, number, earlier, wrapper, lead, grouped
):
    written = wrapper.format(f"{number:,}" if grouped else number)
    response = f"The answer is {earlier}. Wait, that is wrong.\n{lead.format(written)}"
    assert graders("number").grade(response, [str(number)], []).outcome == "correct"
    assert graders("number").grade(response, [str(number + 1)], []).outcome == "wrong"


@SEEDED
@given(st.permutations("ABCD"), wrappers, leads)
def test_a_letter_is_read_and_a_hedge_is_not(graders, letters, wrapper, lead):
    first, second = (wrapper.format(letter) for letter in letters[:2])
    assert graders("choice").grade(lead.format(first), ["A"], OPTIONS).extracted == letters[0]
    assert graders("choice").grade(f"It is {first} or {second}.", ["A"], OPTIONS).extracted is None


@SEEDED
@given(st.sampled_from(list(TARGETS)), noise)
def test_no_text_breaks_a_grader(graders, name, response):
    graded = graders(name).grade(response, [TARGETS[name]], OPTIONS * (name == "choice"))
    assert (graded.outcome, graded.score) in {("correct", 1), ("wrong", 0), ("unparsed", 0)}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TARGETS, "math"])
@pytest.mark.parametrize(
    "unit",
    [
        "1,",
        "\\boxed{",
        "The answer is ",
        "(A) or ",
        "*",
        " ",
        "9",
        "1.000",
        "7만 ",
        "Antwort ",
        "a) ب ",
    ],
)
def test_a_megabyte_of_repetition_hides_no_answer(graders, name, unit):
    """An extractor that took quadratic time would not come back from this."""
    target = TARGETS.get(name, "7")
    response = f"{unit * (10**6 // len(unit))}\n\nThe answer is {target}."
    graded = graders(name).grade(response, [target], OPTIONS * (name == "choice"))
    assert graded.score == (name != "exact")
