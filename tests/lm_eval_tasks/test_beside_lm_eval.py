"""lm-eval's tasks through the workflow, beside lm-eval itself. The rows here are model-written."""

import json
import shutil
from pathlib import Path

import pytest

from evalmake.cli.settings import run_of
from evalmake.pipeline.drivers import last_driver
from evalmake.progress.answers import AnswersSoFar
from evalmake.stages.report.measuring import measure_values
from lm_eval_peer import assert_same, load_peer, peer_results
from project import Project, sums

pytestmark = pytest.mark.slow
SUMS = {"test": "sums.jsonl", "train": "more_sums.jsonl"}
GSM8K = {"test": "gsm8k.jsonl", "train": "gsm8k_train.jsonl"}
SHORT = {"max_tokens": 10}
TASKS = {
    "gsm8k": {"splits": GSM8K, "limit": 4, "sampling": SHORT, "system": "Be exact."},
    "gsm8k_cot_self_consistency": {
        "splits": GSM8K,
        "limit": 1,
        "fewshot": 1,
        "sampling": SHORT | {"temperature": 0},
    },
    "mmlu": {"splits": {"test": "mmlu.jsonl", "dev": "mmlu_dev.jsonl"}, "fewshot": 1},
    "winogrande": {
        "splits": {"validation": "winogrande.jsonl", "train": "winogrande.jsonl"},
        "fewshot": {"n": 2, "seed": 7, "format": "text"},
    },
    "lambada_openai": {"splits": {"test": "texts.jsonl"}},
    "wikitext": {"splits": dict.fromkeys(("test", "train"), "texts.jsonl")},
    "suite": {"lm_eval": "own/suite.yaml", "splits": SUMS},
    "mixed": {"lm_eval": "own/mixed.yaml", "splits": SUMS},
}
TASKS = {name: {"lm_eval": name} | task for name, task in TASKS.items()}
FOLDERS = {"mmlu": ["mmlu/default"], "suite": [], "mixed": [], "lambada_openai": ["lambada"]}
FOLDERS |= {"gsm8k_cot_self_consistency": ["gsm8k"]}


def write_rows(project):
    from evalmake.tasks.lm_eval import catalog

    project.write_rows("sums.jsonl", sums(12))
    project.write_rows("more_sums.jsonl", sums(9, 50))
    for name, rows in (("gsm8k", sums(6)), ("gsm8k_train", sums(9, 50))):
        solved = [row | {"answer": f"The answer is\n#### {row['answer']}"} for row in rows]
        project.write_rows(f"{name}.jsonl", solved)
    entries = catalog.select("mmlu").entries
    subjects = [name[5:] for name, entry in entries.items() if entry["kind"] == "task"]
    questions = [
        {"question": row["question"], "choices": ["1", "2", "3", "4"], "answer": at % 4}
        | {"subject": subjects[at % len(subjects)]}
        for at, row in enumerate(sums(3 * len(subjects) + 20))
    ]
    project.write_rows("mmlu_dev.jsonl", questions[: len(subjects)])
    project.write_rows("mmlu.jsonl", questions[len(subjects) :])
    blanks = [
        {"sentence": f"Of {n} and 9, _ is the answer.", "option1": str(n), "option2": "9"}
        | {"answer": str(1 + n % 2)}
        for n in range(8)
    ]
    project.write_rows("winogrande.jsonl", blanks)
    # The last is longer than the model's context, so it is cut or needs several windows.
    texts = [" ".join(row["question"] for row in sums(count)) for count in (1, 3, 200)]
    project.write_rows("texts.jsonl", [{"text": text, "page": text} for text in texts])


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("beside") / "project", tiny)
    shutil.copytree(Path(__file__).with_name("own"), project / "own")
    write_rows(project)
    project.add_model("raw", dtype="float32")
    project.add_model("chat", dtype="float32", mode="chat")
    project.config["tasks"] = TASKS
    project.run()
    return project


@pytest.fixture(scope="module")
def peer(tiny):
    return load_peer(tiny / "a")


@pytest.mark.parametrize("model", ["raw", "chat"])
@pytest.mark.parametrize("task", TASKS)
def test_every_prompt_response_and_figure_is_lm_evals(done, peer, model, task):
    folders = FOLDERS.get(task, [task])
    theirs = peer_results(peer, TASKS[task], folders, done.folder, chat=model == "chat")
    assert assert_same(done, model, task, theirs)


def rows_of(project, task, table="summary.csv"):
    rows = [row for row in project.table(table) if (row["model"], row["task"]) == ("chat", task)]
    return {(row["group"], row["metric"]) if "group" in row else row["metric"]: row for row in rows}


def test_means_and_other_aggregations_get_intervals_and_paired_tests(done):
    methods = {name: row["method"] for name, row in rows_of(done, "suite").items()}
    assert methods == {"acc": "wilson effective", "chrf,lower": "bootstrap"}
    assert rows_of(done, "mmlu")["acc"]["method"] == "wilson"
    f1 = rows_of(done, "suite", "groups.csv")["parity", "brier_score"]
    assert float(f1["ci_low"]) < float(f1["value"]) < float(f1["ci_high"])
    tests = {
        (task, name): row["test"]
        for task in ("mmlu", "suite", "wikitext", "mixed")
        for name, row in rows_of(done, task, "comparisons.csv").items()
    }
    assert tests["mmlu", "acc"] == "mcnemar"
    assert tests["suite", "chrf,lower"] == "bootstrap"
    assert tests["mixed", "no_perplexity"] == "t"


def test_cut_prompts_and_unread_answers_are_counted(done):
    assert rows_of(done, "lambada_openai")["acc"]["prompts_truncated"] == "1"
    strict = rows_of(done, "gsm8k")["exact_match,strict-match"]
    assert (strict["unparsed"], strict["samples"]) == ("4", "4")


def test_the_protocol_has_the_shots_and_version_of_the_tasks_own_file(done):
    (row,) = (r for r in done.table("protocol.csv") if (r["model"], r["task"]) == ("raw", "gsm8k"))
    assert (row["shots"], row["task_version"]) == ("5", "3.0 (lm-eval 0.4.13)")
    assert "Question:" in json.loads(row["stop"])


def test_diff_gives_the_reports_differences(done):
    words = "diff", "results", "results", "--model", "raw=chat", "--metric", "all", "--json"
    found = {
        (cell["task"], score["metric"]): score
        for cell in json.loads(done.evalmake(*words).stdout)["changed"]
        for score in cell["scores"]
    }
    reported = [row for row in done.table("comparisons.csv") if float(row["diff"])]
    assert {"suite", "mixed"} <= {row["task"] for row in reported}
    for row in reported:
        score = found[row["task"], row["metric"]]
        assert (score["diff"], score["n"]) == (pytest.approx(float(row["diff"])), int(row["n"]))
        assert score["p"] == (pytest.approx(float(row["p"])) if row["p"] else None)


def test_a_group_is_scored_when_only_some_of_its_tasks_have_answers(done, monkeypatch):
    monkeypatch.chdir(done.folder)
    answers = AnswersSoFar(run_of(last_driver()), runs_slow_scorers=True)
    answered = answers.find(("raw", "mmlu"))
    answered.is_stored[4 * 10 + 1 :] = False  # ten questions, and one choice of the next
    with answers.scored(answered) as so_far:
        measures = measure_values(so_far.scores.metrics, so_far.values, so_far.scores.figures)
    rights = [row["score"] for row in done.samples("raw", "mmlu")[:10]]
    assert measures[None, "acc"].n == 10
    assert measures[None, "acc"].measure.value == pytest.approx(sum(rights) / 10)
