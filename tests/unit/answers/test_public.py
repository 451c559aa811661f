"""Real models' outputs, against the labels that their publishers gave them."""

import re

import pytest

from evalmake.scorers.answers import grader
from public_data import public_rows


@pytest.mark.parametrize("model", ["6b_finetuning", "175b_verification"])
def test_gsm8k(graders, model):
    rows = public_rows(f"gsm8k/solutions_{model}.jsonl.xz")
    graded = [graders("number").grade(row["response"], [row["target"]], []) for row in rows]
    differing = [(r, g) for r, g in zip(rows, graded, strict=True) if g.score != r["correct"]]
    print(len(rows), *((r["id"], r["target"], r["response"][-150:], g) for r, g in differing))
    assert (len(rows), len(differing)) == (1319, 0)


def letters_named(response):
    _, said, rest = response.partition("answer is (")
    return set(re.findall(r"\(([A-J])\)", said + rest))


def test_mmlu_pro(graders):
    """Its `pred` is the first "answer is (X)", or else a guess. So it is a label only where the
    response says that once, and names no other letter after it.
    """
    rows = public_rows("mmlu_pro/mistral_7b_every_10th.jsonl.xz")
    labelled = [row for row in rows if letters_named(row["generated_text"]) == {row["pred"]}]
    differing = [
        (row["question_id"], row["pred"], row["generated_text"][-200:], graded)
        for row in labelled
        for graded in [graders("choice").grade(row["generated_text"], ["A"], row["options"])]
        if graded.extracted != row["pred"]
    ]
    print(len(labelled), *differing, sep="\n")
    assert len(labelled) == 930 and len(differing) <= 2


def test_mmlu_pro_as_its_authors_read_it():
    first = grader("regex", pattern=r"answer is \(([A-J])\)", first=True)
    rows = public_rows("mmlu_pro/mistral_7b_every_10th.jsonl.xz")
    graded = (first.grade(row["generated_text"], [row["pred"] or "?"], []) for row in rows)
    assert [each.outcome for each in graded if each.extracted] == ["correct"] * 978


@pytest.mark.slow
def test_math500(graders):
    rows = public_rows("math500/test.jsonl.xz")
    wrong = [r for r in rows if not graders("math").grade(r["solution"], [r["answer"]], []).score]
    assert (len(rows), wrong) == (500, [])
