"""Each built-in task that generates text, on model-written replies in the usual forms of chat."""

import json
import tarfile
from contextlib import closing

import pytest
import yaml

from evalmake.config.library import BUILT_IN
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.spec import ScorerSettings, Scoring
from prepared import load_task
from public_data import public_file

pytestmark = pytest.mark.usefixtures("here")
WORKING = (
    "Let's work through the question.\n\n### Step 1\n\n**Question:** we are given 3 facts.\n\n"
)
FORMS = [
    "So the answer is @.",
    "So the answer is @",
    "So the answer is **@**.",
    "**So the answer is @.**",
    "Therefore, the correct answer is: @",
    'So the answer is "@".',
    "So the answer is `@`.",
    "So the answer is:\n\n**@**",
    "So the answer is @.\n\nLet me know if you have another question!",
    "Answer: @",
    "**Answer:** @",
    "Final answer: @.",
    "**Final Answer: @**",
    "### Final Answer\n\n@",
    "<answer>@</answer>",
    "\\boxed{@}",
    "$$\n\\boxed{\\text{@}}\n$$",
    "Therefore, the final answer is: $\\boxed{@}$. I hope it is correct",
]
COLOURS = ["red", "green", "blue", "pink"]
LISTED = {"input": "Which?\nOptions:\n(A) 12/24/1937\n(B) 12/25/1937\n(C) 01/02/1938"}
# A task, an item, its target, right answers as they are written, and a wrong one.
CASES = [
    ("gsm8k", {}, "1200", ["1200", "1,200", "1200.00", "1200 apples"], "120"),
    ("aime24", {}, "73", ["73", "073"], "37"),
    ("aime25", {}, "70", ["70"], "7"),
    ("math500", {}, "-12", ["-12"], "12"),
    ("gpqa_diamond", {"choices": COLOURS}, "B", ["B", "(B)", "B) green"], "C"),
    ("mmlu_pro", {"choices": COLOURS}, "A", ["A", "(A)", "A. red"], "(D)"),
    ("bbh", LISTED, "(B)", ["B", "(B)", "Option B", "(B) 12/25/1937", "12/25/1937"], "(A)"),
    ("bbh", LISTED, "(A)", ["A", "(A)"], "12/25/1937"),
    ("bbh", {}, "True", ["True", "true"], "False"),
    ("bbh", {}, "No", ["No", "no"], "Yes"),
    ("bbh", {}, "yes", ["Yes"], "no"),
    ("bbh", {}, "valid", ["valid", "Valid"], "not valid"),
    ("bbh", {}, "invalid", ["invalid", "not valid"], "valid"),
    ("bbh", {}, "-1234", ["-1234", "−1,234"], "1234"),
    ("bbh", {}, "8", ["8", "8 fruits"], "18"),
    ("bbh", {}, "] ) >", ["] ) >", "])>"], "] )"),
    ("bbh", {}, "} ]", ["} ]", "\\} ]"], "]"),
    ("bbh", {}, "}", ["}", "\\}"], "} }"),
    ("bbh", {}, ">", [">", "\\rangle"], "> >"),
    ("bbh", {}, "barn it'd r&d", ["barn it'd r&d", "barn, it'd, r&d"], "it'd barn r&d"),
]
# These take the whole reply as the answer. Code has tests/unit/sandbox/test_replies.py.
OTHERS = {"cnn_dailymail", "ifeval", "pfgen", "humaneval", "mbpp"}


def samples(name, asked):
    """Score (fields, target, replies) by a task's own scorers, after its stop strings."""
    task = load_task(name, {}).experiment.tasks[name]
    batch = []
    for fields, target, replies in asked:
        for stop in task.sampling.stop or []:
            replies = [reply.partition(stop)[0] for reply in replies]
        item = {"id": "q", "fields": json.dumps(fields), "choices": fields.get("choices", [])}
        rows = [
            {"prompt": "", "response": reply, "finish_reason": "stop", "refused": False}
            for reply in replies
        ]
        batch.append((item | {"targets": [target]}, rows))
    scorers = [ScorerSettings(s.name, s.title, s.options) for s in task.scorer]
    with closing(scorer_of(Scoring(scorers, ("<think>", "</think>")), 1, {})) as scorer:
        return [sample for scored in scorer.score(batch) for sample in scored.samples]


def replies(*answers):
    return [WORKING + form.replace("@", answer) for answer in answers for form in FORMS]


def converses(file):
    """tests/conversations has those tasks."""
    settings = yaml.safe_load(file.read_text())
    return not settings.keys().isdisjoint({"turns", "tools", "environment"})


def test_every_task_that_generates_is_here():
    files = [path.stem for path in BUILT_IN.glob("*.yaml") if not converses(path)]
    tasks = {name: load_task(name, {}).experiment.tasks[name] for name in files}
    generating = {name for name, task in tasks.items() if task.kind == "generate"}
    assert generating == {name for name, *_ in CASES} | OTHERS


@pytest.mark.parametrize(("name", "fields", "target", "right", "wrong"), CASES)
def test_a_right_answer_is_right_and_a_wrong_one_wrong(name, fields, target, right, wrong):
    found = samples(name, [(fields, target, replies(*right, wrong))])
    expected = ["correct"] * len(FORMS) * len(right) + ["wrong"] * len(FORMS)
    missed = [s for s, outcome in zip(found, expected, strict=True) if s["outcome"] != outcome]
    assert not missed, "\n".join(repr((s["response"][-60:], s["extracted"])) for s in missed)


def test_bbh_passes_over_a_question_that_the_model_made_up():
    ending = "\n\nQuestion: Which next?\nSo the answer is (C)."
    found = samples("bbh", [(LISTED, "(B)", [f"(B){ending}", f"So the answer is (B).{ending}"])])
    assert [s["score"] for s in found] == [1, 1]


def test_bbh_keeps_the_authors_reading_as_a_second_metric():
    found = samples("bbh", [(LISTED, "(B)", ["So the answer is (B).", "So the answer is B."])])
    assert [(s["score"], s["authors:score"]) for s in found] == [(1, 1), (1, 0)]


@pytest.mark.slow
def test_bbh_reads_the_targets_of_all_27_tasks():
    with tarfile.open(public_file("bbh/bbh.tar.xz")) as archive:
        files = [name for name in archive.getnames() if name.endswith(".json")]
        tasks = [json.load(archive.extractfile(name))["examples"] for name in files]
    asked = [(row, row["target"], replies(row["target"])) for rows in tasks for row in rows[::25]]
    missed = [s["response"][-80:] for s in samples("bbh", asked) if not s["score"]]
    assert len(tasks) == 27 and missed == []
