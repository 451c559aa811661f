"""Each built-in task: on real rows where they are at hand, else on rows of the documented shape."""

import json
import tarfile

import pytest
import yaml

from evalmake.config.experiment import prompt_settings
from evalmake.config.library import BUILT_IN
from evalmake.config.models import Model
from prepared import jsonl, load_task, prepared
from public_data import public_file, public_rows

pytestmark = pytest.mark.usefixtures("here")
GPQA = {"Question": "Why?", "Correct Answer": "so\n"} | {f"Incorrect Answer {n}": n for n in "123"}
SWAG = {"activity_label": "Tea", "ctx_a": "Boil it. [title] Pour", "ctx_b": "she", "label": "1"}
# A model-written row, how its prompt ends, and its right answer.
SHAPED = {
    "aime24": ({"id": 60, "problem": "Find n.", "answer": "025"}, "\n\nFind n.", "25"),
    "aime25": ({"id": "0", "problem": "Find n.", "answer": 70}, "\n\nFind n.", "70"),
    "hellaswag": (SWAG | {"endings": ["a", "[step] sips"]}, "Tea: Boil it.. Pour She", " sips"),
    "wikitext": (
        {"page": " a well @-@ known ( b ) , c"},
        " a well-known (b), c",
        " a well @-@ known ( b ) , c",
    ),
    "gpqa_diamond": (GPQA, "", "so"),
    "cnn_dailymail": (
        {"id": "a", "article": "News", "highlights": "N"},
        "News\n\n### Response:",
        "N",
    ),
}
REAL = {
    *("gsm8k", "math500", "mmlu", "mmlu_pro", "arc_challenge", "arc_easy", "openbookqa", "boolq"),
    *("piqa", "winogrande", "lambada", "bbh", "humaneval", "mbpp", "ifeval"),
}


CONVERSATIONS = {
    "bfcl",
    "mt_bench",
    "gsm8k_python",
    "math500_python",
}  # tests/conversations has these.


def right_answer(item):
    (target,) = item["targets"]
    return item["choices"][ord(target) - ord("A")] if item["choices"] else target


def items(name, rows, examples=None, **settings):
    shots = {"fewshot": {"data": jsonl("examples.jsonl", examples)}} if examples else {}
    return prepared(name, {"data": jsonl("rows.jsonl", rows)} | shots | settings)


def test_each_is_tested_and_credits_its_source():
    files = {path.stem: yaml.safe_load(path.read_text()) for path in BUILT_IN.glob("*.yaml")}
    assert files.keys() == {*SHAPED, *REAL, *CONVERSATIONS, "pfgen"}
    for task in files.values():
        assert all(task[key] for key in ("description", "version", "citation", "license", "notes"))


@pytest.mark.parametrize("name", SHAPED)
def test_a_row_of_the_documented_shape(name):
    row, ending, answer = SHAPED[name]
    (item,) = items(name, [row])
    assert item["prompt"].endswith(ending) and right_answer(item).strip() == answer.strip()


def test_a_stop_string_that_is_a_word_fires_only_at_the_start_of_a_line():
    tasks = [yaml.safe_load(path.read_text()) for path in BUILT_IN.glob("*.yaml")]
    stops = {stop for task in tasks for stop in task.get("sampling", {}).get("stop", [])}
    assert "\nQuestion:" in stops and not [stop for stop in stops if stop.lstrip(" ")[0].isalnum()]


def test_only_hellaswag_loses_its_brackets():
    maths = {"Question": "Is [x, p] in [0, 1]?", "Correct Answer": "[Fe(CN)6]"}
    (item,) = items("gpqa_diamond", [GPQA | maths])
    assert all(text in item["prompt"] for text in maths.values())


def test_gsm8k():
    made = items(
        "gsm8k", *(public_rows(f"gsm8k/{s}.jsonl.xz") for s in ("test", "train_first_500"))
    )
    assert (len(made), made[0]["targets"]) == (1319, ["18"])
    assert all(item["prompt"].count("\n#### ") == 5 for item in made)
    assert all(item["targets"][0].lstrip("-").isdigit() for item in made)


def test_mmlu_takes_its_examples_from_the_items_subject():
    rows, examples = public_rows("mmlu/test.jsonl.xz")[::25], public_rows("mmlu/dev.jsonl.xz")
    for row, item in zip(rows, items("mmlu", rows, examples), strict=True):
        own = [each["question"].strip() for each in examples if each["subject"] == row["subject"]]
        assert sum(question in item["prompt"] for question in own) >= 4
        assert item["prompt"].endswith(f"D. {row['choices'][3]}\nAnswer:")
        assert right_answer(item) == row["choices"][row["answer"]]


def test_mmlu_pro():
    rows = public_rows("mmlu_pro/mistral_7b_every_10th.jsonl.xz")
    made = items("mmlu_pro", rows, fewshot=0)
    assert [*map(right_answer, made)] == [r["options"][r["answer_index"]].strip() for r in rows]


@pytest.mark.parametrize("name", ["arc_challenge", "arc_easy", "openbookqa"])
def test_keys_that_are_letters_or_digits(name):
    rows = public_rows(f"{name}/validation.jsonl.xz")
    keyed = [dict(zip(r["choices"]["label"], r["choices"]["text"], strict=True)) for r in rows]
    expected = [texts[row["answerKey"]] for texts, row in zip(keyed, rows, strict=True)]
    assert [*map(right_answer, items(name, rows))] == expected


def test_boolq_and_piqa():
    rows = [row | {"label": int(row["answer"])} for row in public_rows("boolq/validation.jsonl.xz")]
    for row, item in zip(rows[::10], items("boolq", rows[::10]), strict=True):
        assert item["prompt"] == f"{row['passage']}\nQuestion: {row['question']}?\nAnswer:"
        assert right_answer(item) == ("yes" if row["answer"] else "no")
    rows = public_rows("piqa/validation.jsonl.xz")
    assert [*map(right_answer, items("piqa", rows))] == [r[f"sol{r['label'] + 1}"] for r in rows]


def test_winogrande_and_lambada():
    rows = public_rows("winogrande/validation.jsonl.xz")
    for row, item in zip(rows, items("winogrande", rows), strict=True):
        before, after = row["sentence"].split("_")
        assert (item["prompt"], item["continuation"]) == (before, after.strip())
        assert right_answer(item) == row[f"option{row['answer']}"]
    rows = public_rows("lambada/test.jsonl.xz")[::5]
    for row, item in zip(rows, items("lambada", rows), strict=True):
        assert f"{item['prompt']} {right_answer(item)}" == row["text"]
        assert " " not in right_answer(item)


def test_math500_and_ifeval():
    rows = public_rows("math500/test.jsonl.xz")
    assert [*map(right_answer, items("math500", rows))] == [row["answer"] for row in rows]
    rows = public_rows("ifeval/prompts.jsonl.xz")
    assert [item["prompt"] for item in items("ifeval", rows)] == [row["prompt"] for row in rows]


def test_humaneval_and_mbpp():
    rows = public_rows("humaneval/test.jsonl.xz")
    assert [item["prompt"] for item in items("humaneval", rows)] == [row["prompt"] for row in rows]
    rows = public_rows("mbpp/mbpp.jsonl.xz")
    (item,) = items("mbpp", rows[10:11], rows[:10])
    assert [row["task_id"] for row in rows[:10] if row["code"] in item["prompt"]] == [2, 3, 4]
    assert item["prompt"].endswith(f"{rows[10]['test_list'][2]}\n[BEGIN]\n")


@pytest.mark.parametrize(
    ("task", "model", "count"),
    [
        ({}, {}, 5),
        ({}, {"mode": "chat"}, 0),
        ({"mode": "qa"}, {}, 0),
        ({"sampling": {"stop": []}}, {}, 0),
        ({"sampling": {"stop": "\ndef"}}, {"mode": "chat"}, 1),
        (
            {
                "prompt": None,
                "messages": [{"role": r, "content": "a"} for r in ("user", "assistant")],
            },
            {},
            5,
        ),
    ],
)
def test_humaneval_stops_only_a_model_that_goes_on_from_its_text(task, model, count):
    loaded = load_task("humaneval", task).experiment.tasks["humaneval"]
    assert len(prompt_settings(Model(path="m", **model), loaded).sampling.stop or []) == count


def test_bbh():
    with tarfile.open(public_file("bbh/bbh.tar.xz")) as archive:
        rows = json.load(archive.extractfile("bbh/web_of_lies.json"))["examples"]
    made = items("bbh", [row | {"subset": "web_of_lies", "examples": "Worked"} for row in rows])
    assert made[0]["prompt"] == f"Worked\n\nQ: {rows[0]['input']}\nA: Let's think step by step."
    assert {right_answer(item) for item in made} == {"Yes", "No"}
