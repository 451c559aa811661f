"""MT-Bench, with a server as the model and as its judge."""

import pytest

from chat_server import ChatServer
from public_data import public_folder, public_rows

pytestmark = pytest.mark.slow


def reply(body):
    messages = body["messages"]
    if messages[0]["role"] == "system":
        return "Rating: [[4]]" if "Assistant A" in messages[1]["content"] else "Rating: [[8]]"
    return f"Answer {len(messages) // 2 + 1} {{braces}}"


def test_both_turns_are_asked_once_and_judged_by_the_published_prompts(project, tmp_path):
    folder = public_folder("mt_bench", tmp_path / "files")
    with ChatServer(reply) as server:
        project.config |= {"models": {"m": server.model()}, "judges": {"judge": server.model()}}
        project.config["tasks"]["mt_bench"] = {"references": str(folder)}
        project.run()

    assert (project.value("m", "mt_bench", "judge"), len(server.bodies)) == (6, 2 * 160)
    questions = public_rows("mt_bench/questions.jsonl.xz")
    asked = {body["messages"][-1]["content"]: body for body in server.bodies}
    temperatures = {q["category"]: asked[q["turns"][1]]["temperature"] for q in questions}
    assert [temperatures[name] for name in ("writing", "stem", "math")] == [0.7, 0.1, 0]

    prompts = {row["name"]: row for row in public_rows("mt_bench/judge_prompts.jsonl.xz")}
    reference = public_rows("mt_bench/references.jsonl.xz")[0]
    turns = next(q["turns"] for q in questions if q["question_id"] == reference["question_id"])
    texts = {"question": questions[0]["turns"][0], "answer": "Answer 1 {braces}"}
    for n, (question, right) in enumerate(
        zip(turns, reference["choices"][0]["turns"], strict=True), 1
    ):
        texts |= {f"question_{n}": question, f"ref_answer_{n}": right}
        texts[f"answer_{n}"] = f"Answer {n} {{braces}}"
    for prompt in (prompts["single-v1"], prompts["single-math-v1-multi-turn"]):
        system, _ = asked[prompt["prompt_template"].format(**texts)]["messages"]
        assert system["content"] == prompt["system_prompt"]
