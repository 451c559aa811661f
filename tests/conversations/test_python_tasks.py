"""The built-in tasks with Python, with a server that plays a model's part."""

import re
import shutil

import pytest

from chat_server import ChatServer
from needs import need
from public_data import public_file, public_rows

pytestmark = pytest.mark.slow


def run(project, reply, **tasks):
    need(shutil.which("bwrap"), "bubblewrap")
    with ChatServer(reply) as server:
        model = server.model() | {"mode": "completion", "sampling": {"max_tokens": 1024}}
        project.config |= {"models": {"m": model}, "tasks": tasks, "allow_code_execution": True}
        project.run()


def test_the_output_joins_the_answer_which_then_goes_on(project):
    def reply(body):
        if output := re.search(r"```output\n(.*)\n```\n$", body["prompt"]):
            return f"It is \\boxed{{{output[1]}}}."
        return "```python\nprint(6 * 7)\n```\n```output\n41\n```"

    project.write_rows("gsm8k.jsonl", [{"question": "Six sevens?", "answer": "So\n#### 42"}])
    row = {"unique_id": "a", "problem": "6 times 7?", "answer": "42", "subject": "Algebra"}
    project.write_rows("math.jsonl", [row])

    run(project, reply, gsm8k_python={"data": "gsm8k.jsonl"}, math500_python={"data": "math.jsonl"})

    whole = "```python\nprint(6 * 7)\n```\n```output\n42\n```\nIt is \\boxed{42}."
    for task in project.config["tasks"]:
        (sample,) = project.samples("m", task)
        assert (sample["response"], sample["score"], sample["turns"]) == (whole, 1, 2)


@pytest.mark.reference
def test_toras_programs_score_as_published(project):
    """ToRA's ending is replayed only after the output that it saw. Any other is the answer."""
    rows = public_rows("tora/gsm8k_tora_code_34b.jsonl.xz")
    written = {row["question"]: row["code"][0] for row in rows}

    def reply(body):
        question, _, so_far = body["prompt"].partition("\n<|assistant|>\n")
        if not so_far:
            return written[question]  # It is cut at the stop string, before ToRA's own output.
        output = so_far.partition("```output\n")[2].removesuffix("\n```\n")
        recorded, _, rest = written[question].partition("```output\n")[2].partition("\n```\n")
        same.append(output == recorded)
        return rest if output == recorded else f"\\boxed{{{output}}}"

    same, data = [], str(public_file("gsm8k/test.jsonl.xz"))
    run(project, reply, gsm8k_python={"data": data, "prompt": "{{ question }}\n<|assistant|>\n"})

    accuracy = project.value("m", "gsm8k_python")
    print(f"{accuracy:.4f}; {sum(same)} of {len(same)} outputs are as recorded")
    assert accuracy == pytest.approx(0.807, abs=0.01) and sum(same) > 0.95 * len(rows)
