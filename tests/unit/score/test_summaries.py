"""The texts here are model-written."""

import pytest

from evalmake.errors import EvalmakeError
from scored_cells import scored_cell

pytestmark = pytest.mark.slow  # NLTK takes seconds to import
KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")


def rouge(folder, *pairs):
    rows = [{"question": "?", "answer": answer, "responses": own} for answer, own in pairs]
    return scored_cell(folder, rows, "rouge")


@pytest.mark.parametrize("between", ["\n", " ", "  \n\n"])
@pytest.mark.parametrize(
    ("reference", "summary", "expected"),
    [
        (
            "The cats were running home.\nPolice arrested two men on Friday.",
            "Two men were arrested by police.\nA cat runs home.",
            [76.1905, 21.0526, 28.5714, 57.1429],
        ),
        ("The skies are dying.", "The sky dies.", [85.7143, 40.0, 85.7143, 85.7143]),
        ("日本の首都", "日本の首都", [0, 0, 0, 0]),
    ],
)
def test_mlperfs_values(tmp_path, reference, summary, expected, between):
    spaced = f" {summary}\n".replace("\n", between)
    cell = rouge(tmp_path, (reference.replace("\n", between), [spaced]))
    assert [round(100 * cell.value(kind), 4) for kind in KINDS] == expected
    assert cell.value("gen_len") == len(summary)


@pytest.mark.parametrize(
    "lines",
    [
        ["Dr. Lee of the U.S. Navy paid $3.50 on Jan. 5.", "Why?", "Nobody knows!"],
        ['He said "Go home."', "J. K. Smith said no.", "They left at 5 p.m. on Monday."],
        ["Team wins 3-1 .", "Coach is sacked ."],
    ],
)
def test_sentences(tmp_path, lines):
    (sample,) = rouge(tmp_path, ("x", [" ".join(lines)])).samples
    assert sample["extracted"].split("\n") == lines


def test_each_metric_takes_its_best_reference(tmp_path):
    cell = rouge(tmp_path, (["d c b a", "a b x y"], ["a b c d"]))
    assert [cell.value(kind) for kind in KINDS] == pytest.approx([1, 1 / 3, 0.5, 0.5])


def test_samples_are_averaged_within_an_item_and_reasoning_is_dropped(tmp_path):
    cell = rouge(tmp_path, ("a b", ["<think>c</think>a b", "<think>a b", " ", "c"]), ("a", ["a"]))
    assert cell.value("rouge1") == (1 / 4 + 1) / 2
    assert cell.receipt.counts["unparsed"] == 2


@pytest.mark.parametrize(
    ("reference", "summary", "warned"),
    [
        ("日本の首都は Tokyo です", "Tokyo", True),
        ("The capital", "Столица", True),
        ("Le président a été réélu", "x", True),
        ("“It’s £5,” said the owner of the café – and then he shut the door for good.", "x", False),
    ],
)
def test_notice_for_other_scripts(tmp_path, reference, summary, warned):
    cell = rouge(tmp_path, ("plain", ["plain"]), (reference, [summary]))
    assert ("1 of the items (q1)" in cell.notices) if warned else not cell.notices


def test_an_empty_reference_is_refused(tmp_path):
    with pytest.raises(EvalmakeError, match=r"reference text|empty"):
        rouge(tmp_path, ("a", ["a"]), (" ", ["a"]))
