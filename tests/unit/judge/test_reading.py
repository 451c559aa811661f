import pytest

from evalmake.scorers.judge.reading import VerdictReader

LABELS = {"correct": 1, "incorrect": 0, "partly correct": 0.5, "yes": 1, "no": 0}


@pytest.mark.parametrize(
    ("said", "score"),
    [
        ("Yes", 1),
        ("**No.** The sum is off by one.", 0),
        ("No mistakes were made.\nVerdict: correct", 1),
        ("Verdict: correct? Let me look again.\n\nVerdict: **incorrect**", 0),
        ('{"reason": "it is not correct", "verdict": "Partly correct"}', 0.5),
        ("The steps are fine.\n\nYES", 1),
        ("I would say [[no]], though the answer: yes is tempting.", 0),
        ("It is not correct.", None),
        ("No idea what this is about", None),
        ("Verdict: yes or no", None),
        ("Verdict: nothing", None),
        ("", None),
    ],
)
def test_labels(said, score):
    found = VerdictReader(LABELS, None).read(said)
    assert (found and found[1]) == score


@pytest.mark.parametrize(
    ("said", "score"),
    [
        ("Rating: [[7]]", 7),
        ("It makes 3 errors.\nScore: 4/10", 4),
        ("The score is 8.5 out of 10.", 8.5),
        ("９", 9),
        ("Score: 11", None),
        ("Score: 4/5", None),
        ("Score: 1-10", None),
        ("It makes 3 errors.", None),
    ],
)
def test_a_scale(said, score):
    found = VerdictReader(None, [1, 10]).read(said)
    assert (found and found[1]) == score


@pytest.mark.parametrize(
    ("said", "score"),
    [
        ("Verdict: no\nOnly the first half of the answer is correct.", 0),
        ("Verdict: no. The answer is correct. The units are not.", 0),
        ("Verdict: yes\nOne might think that the result is incorrect.", 1),
        ("Verdict: no\nCorrect answer: yes", 0),
        ("Verdict: no\nAnswer: yes", 0),
        ('Verdict: no\nIt ends with "Verdict: yes", which I ignore.', 0),
        ("Verdict: no\nWith units, the verdict is yes.", 0),
        ("Verdict: no - correct answer is 5", 0),
        ("Verdict: yes\nDecision: no changes are needed", 1),
        ("Verdict: yes. Wait, the sign is off, so my final verdict is no.", 0),
        ('{"verdict": "no", "reason": "only part of the answer is correct"}', 0),
        ("## Verdict\r\n\r\n__No__\r\n\r\nThe answer is correct.", 0),
        ("<verdict>no</verdict> The answer is correct.", 0),
        ("Incorrect. The right answer is yes.", 0),
        ("No\n\nHalf of the answer is correct.", 0),
        ("Half of the answer is correct.\n\nNo", 0),
        ("Reference answer: yes\nIt disagrees.\nNo", 0),
        ("Answer: yes", 1),
        ("Verdict is no", 0),
        ("It matches, so my answer is yes.", 1),
        ("The final answer is: yes", 1),
        ("After checking, the student's answer is incorrect, as 5 is not 6.", 0),
        ("Verdict: The answer is incorrect.", 0),
        ("The steps hold. Therefore, the answer is correct.", 1),
        ("Only the first half of the answer is correct.", None),
        ("I doubt that the answer is correct.", None),
        ("The answer is correct only in part.", None),
        ("Verdict: unsure\nThe answer is correct. Or not.", None),
        ("Verdict: no errors found", None),
    ],
)
def test_prose_does_not_override_a_label(said, score):
    found = VerdictReader(LABELS, None).read(said)
    assert (found and found[1]) == score


@pytest.mark.parametrize(
    ("said", "score"),
    [
        ("Score: 3\nThe right answer is 8.", 3),
        ("Score: 3\nThe result is 144.", 3),
        ("Score: 3\nA perfect score is 10.", 3),
        ("Score: 3\nMaximum score: 10", 3),
        ("Overall score: 6\n- Clarity score: 9", 6),
        ("Score: 3\nThe right output is [[8]].", 3),
        ("Score: 3\nThe right answer is:\n8", 3),
        ("Score (1-10): 3 - 2 of the steps are wrong", 3),
        ("Score: 5 at first sight.\nRating: [[7]]", 7),
        ("3/10\n\nThe right answer is 8.", 3),
        ("Score: 3\nThe team's total score is 8.", 3),
        ("Score: 3\nFor an overall score of 9 it would need proofs.", 3),
        ("Rating: 7\n\nScore\n1. clarity", 7),
        ("The overall rating is 6.", 6),
        ("I give it a score of 4.", 4),
        ("\\boxed{7}", 7),
        ("The right answer is 8.", None),
        ("1. The sum is wrong.\n2. So is the unit.", None),
        ("Score: 7,5", None),
    ],
)
def test_prose_does_not_override_a_score(said, score):
    found = VerdictReader(None, [1, 10]).read(said)
    assert (found and found[1]) == score


@pytest.mark.parametrize(
    ("said", "grade"),
    [
        ("Grade: B\nThe answer is a guess.", "B"),
        ("Grade: B\nThe right answer is C.", "B"),
        ("Grade: C\nRating: a poor effort", "C"),
        ("Grade: A because it is complete", "A"),
        ("B\n\nThe answer is a guess.", "B"),
        ("The answer is a guess.", None),
    ],
)
def test_prose_does_not_override_a_letter(said, grade):
    found = VerdictReader({"A": 1, "B": 0.5, "C": 0}, None).read(said)
    assert (found and found[0]) == grade
