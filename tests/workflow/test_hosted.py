"""Built-in tasks on stubs of OpenAI's, Anthropic's and Gemini's APIs, set up as the docs say."""

import re

import pytest

from hosted_apis import Anthropic, Gemini, OpenAI, OpenAIReasoning, reply

pytestmark = pytest.mark.slow


def solve(prompt):
    """Answer rightly, and then go on with what only a stop string keeps from being graded."""
    if "def add" in prompt:
        return "    return a + b\nprint(1 / 0)"
    doubled = 2 * int(re.findall("[0-9]+", prompt)[-1])
    return f"#### {doubled}\nQuestion: And then?\nAnswer: #### 999"


def mishap(prompt, _):
    if "twice 1?" in prompt:
        return reply("content_filter: RECITATION", content="#### 2")
    if "twice 2?" in prompt:
        return reply(content=None, refusal="I will not say 4.")
    return reply(model="smaller", content="\ud83d #### 6") if "twice 3?" in prompt else None


def test_humaneval_and_gsm8k_run_on_each_api_and_refusals_are_counted(project):
    problem = {"task_id": "t", "prompt": "def add(a, b):\n", "entry_point": "add"}
    project.write_rows("code.jsonl", [problem | {"test": "def check(f):\n    assert f(1, 2) == 3"}])
    rows = [{"question": f"What is twice {n}?", "answer": f"#### {2 * n}"} for n in range(15)]
    project.write_rows("test.jsonl", rows[:4])
    project.write_rows("train.jsonl", rows[10:])
    project.config["allow_code_execution"] = True
    project.config["tasks"] = {
        "humaneval": {"data": "code.jsonl"},
        "gsm8k": {"data": "test.jsonl", "fewshot": {"data": "train.jsonl"}},
    }
    with (
        OpenAI(solve) as gpt,
        OpenAIReasoning(solve) as thinker,
        Anthropic(solve) as claude,
        Gemini(solve, mishap) as gemini,
    ):
        servers = {"gpt": gpt, "thinker": thinker, "claude": claude, "gemini": gemini}
        models = {name: server.model() | {"mode": "chat"} for name, server in servers.items()}
        project.config["models"] = models
        first = project.run(fails=True)
        assert first.generated == 15 and len(thinker.calls) <= 4
        assert "set `sampling.temperature` to 1" in " ".join(first.stdout.split())
        models["thinker"]["sampling"] = {"temperature": 1}
        second = project.run()
    assert second.generated == 5 and len(gemini.calls) == 5
    found = {
        (row["model"], row["task"]): (float(row["value"]), row["refused"], row["unparsed"])
        for row in project.table()
    }
    perfect = {(name, task): (1, "0", "0") for name in servers for task in ("humaneval", "gsm8k")}
    assert found == perfect | {("gemini", "gsm8k"): (0.5, "2", "0")}
    samples = project.samples("gemini", "gsm8k")
    assert [(each["outcome"], each["finish_reason"], each["answered_by"]) for each in samples] == [
        ("correct", "stop", "served"),
        ("refused", "content_filter", "served"),
        ("refused", "refusal", "served"),
        ("correct", "stop", "smaller"),
    ]
    report = " ".join(second.stdout.split())
    assert "2 of 4 samples were filtered or refused" in report
    assert re.findall(r"(\w+) asked for served, and was answered by ([^.]*)", report) == [
        ("gemini", "served (4), smaller (1)")
    ]
