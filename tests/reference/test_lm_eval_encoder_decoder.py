"""An encoder-decoder model on lm-eval's tasks, beside lm-eval. The rows are model-written."""

import pytest
from transformers import AutoModelForSeq2SeqLM

from lm_eval_peer import assert_same, load_peer, peer_results
from project import Project, sums

pytestmark = [pytest.mark.slow, pytest.mark.reference]
T5 = "google/flan-t5-small"
TASKS = {
    "gsm8k": {
        "splits": dict.fromkeys(("test", "train"), "gsm8k.jsonl"),
        "limit": 2,
        "fewshot": 1,
        "sampling": {"max_tokens": 10},
    },
    "piqa": {"splits": dict.fromkeys(("validation", "train"), "piqa.jsonl")},
}
TASKS = {name: {"lm_eval": name} | task for name, task in TASKS.items()}


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("t5") / "project", tiny)
    # The second question of each task is longer than the model's context.
    rows = sums(4)
    rows[1]["question"] = " ".join(row["question"] for row in sums(120))
    solved = [row | {"answer": f"The answer is\n#### {row['answer']}"} for row in rows]
    project.write_rows("gsm8k.jsonl", solved)
    choices = {"sol1": "Add them on paper.", "sol2": "Ask a passing goat to do it.", "label": 0}
    project.write_rows("piqa.jsonl", [{"goal": row["question"]} | choices for row in rows])
    project.config["models"]["t5"] = {"path": T5, "engine": "transformers", "dtype": "float32"}
    project.config["tasks"] = TASKS
    project.run()
    return project


@pytest.fixture(scope="module")
def peer():
    """lm-eval ties the output layer to the embeddings after loading, which ruins this model."""
    peer = load_peer(T5)
    peer.model.lm_head = AutoModelForSeq2SeqLM.from_pretrained(T5).lm_head
    return peer


@pytest.mark.parametrize("task", TASKS)
def test_every_prompt_response_and_figure_is_lm_evals(done, peer, task):
    # lm-eval would let the answer be as long as the prompt and `max_gen_toks` together.
    same_limit = {"sampling": {"max_length": 11}} if task == "gsm8k" else {}
    theirs = peer_results(peer, TASKS[task] | same_limit, [task], done.folder)
    assert assert_same(done, "t5", task, theirs)
    (row, *_) = (row for row in done.table() if row["task"] == task)
    assert int(row["prompts_truncated"]) >= 1
