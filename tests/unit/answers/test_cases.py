"""Model-written responses, each with the verdict that a careful grader would give.

A line of cases/SCORER.txt or cases/SCORER.languages.txt is `VERDICT | TARGET | RESPONSE`, with ⏎
for a line break. The verdict is `right`, `wrong` (another answer is found) or `none` (no answer
is). A line `options | ... | ...` gives the choices of the cases below it, and `language | TAG`
their task's language.
"""

import json
from pathlib import Path

import pytest

from evalmake.scorers.answers import after_reasoning

HERE = Path(__file__).parent
OUTCOMES = {"right": "correct", "wrong": "wrong", "none": "unparsed"}
# The JSON cases say only whether a response is correct. Of the others, these hold no answer.
NO_ANSWER = {f"dev-{n:03}" for n in (24, 26, 27, 52, 53, 69, 70, 71, 72, 74, 76, 82, 83)}
NO_ANSWER |= {"dev2-047", "dev2-064"}


def cases():
    for file in sorted(HERE.glob("cases/*.txt")):
        scorer, choices, options = file.name.partition(".")[0], [], {}
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if line.startswith("options | "):
                choices = line.split(" | ")[1:]
            elif line.startswith("language | "):
                options = {"language": line.split(" | ")[1]}
            else:
                case = scorer, options, choices, *line.replace("⏎", "\n").split(" | ", 2)
                yield pytest.param(*case, id=f"{file.name}:{number}")


def short_answer_cases():
    for name in ("answers.jsonl", "answers-2.jsonl"):
        for case in map(json.loads, (HERE / name).read_text(encoding="utf-8").splitlines()):
            if case["kind"] != "code":
                yield pytest.param(case, id=case["id"])


@pytest.mark.parametrize(
    ("scorer", "options", "choices", "verdict", "target", "response"), list(cases())
)
def test_case(graders, scorer, options, choices, verdict, target, response):
    grader = graders(scorer, **options)
    grader.check_target(target)
    graded = grader.grade(after_reasoning(response) or "", [target], choices)
    assert graded.outcome == OUTCOMES[verdict], graded


@pytest.mark.parametrize("case", list(short_answer_cases()))
def test_awkward_response(graders, case):
    answer = after_reasoning(case["response"]) or ""
    graded = graders(case["kind"]).grade(answer, [case["target"]], case.get("choices", []))
    failure = "unparsed" if case["id"] in NO_ANSWER else "wrong"
    assert graded.outcome == ("correct" if case["correct"] else failure), (case["why"], graded)
