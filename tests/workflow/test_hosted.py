"""Built-in tasks on stubs of OpenAI's, Anthropic's and Gemini's APIs, set up as the docs say."""

import re
import shlex

import pytest
import yaml

import evalmake
from doc_examples import blocks
from hosted_apis import Anthropic, Gemini, OpenAI, OpenAIReasoning, reply

pytestmark = pytest.mark.slow
# The key under which release 0.1.0 stored the first answer of `gpt` to each task of this test.
FIRST_RELEASE_KEYS = {
    "e9bbb2fafe8b984b595ba3252abc2b29",
    "49f5ff01ec8d6f55d3f931fc82589980",
    "20d0ae1e1fbf697e21491c9780861a11",
}


def solve(prompt):
    """Answer rightly, and then go on with what only a stop string keeps from being graded."""
    if "def add" in prompt:
        return "    return a + b\nprint(1 / 0)"
    if "def plus" in prompt:
        return "Here it is:\n```python\ndef plus(a, b):\n    return a + b\n```"
    doubled = 2 * int(re.findall("[0-9]+", prompt)[-1])
    return f"#### {doubled}\nQuestion: And then?\nAnswer: #### 999"


def mishap(prompt, _):
    model = "gemini-2.5-flash"
    if "twice 1?" in prompt:
        return reply("content_filter: RECITATION", model, content="#### 2")
    if "twice 2?" in prompt:
        return reply(model=model, content=None, refusal="I will not say 4.")
    return reply(model="smaller", content="\ud83d #### 6") if "twice 3?" in prompt else None


def configure(project, servers):
    """Use the docs' config on model-written rows, with each model's address that of its stub.

    The task `paper` is humaneval with its five stop strings.
    """
    project.config |= yaml.safe_load(blocks("docs/hosted.md", "yaml")[0])
    for name, model in project.config["models"].items():
        model["options"]["base_url"], model["revision"] = servers[name].url, "1"
        project.env[model["options"]["api_key_env"]] = "a-key"
    for name in ("add", "plus"):
        row = {"task_id": "t", "prompt": f"def {name}(a, b):\n", "entry_point": name}
        check = "def check(f):\n    assert f(1, 2) == 3"
        project.write_rows(f"{name}.jsonl", [row | {"test": check}])
    rows = [{"question": f"What is twice {n}?", "answer": f"#### {2 * n}"} for n in range(15)]
    project.write_rows("test.jsonl", rows[:4])
    project.write_rows("train.jsonl", rows[10:])
    tasks = project.config["tasks"]
    tasks["gsm8k"] |= {"data": "test.jsonl", "fewshot": {"data": "train.jsonl"}}
    tasks["humaneval"]["data"] = "plus.jsonl"
    stop = ["\nclass", "\ndef", "\n#", "\nif", "\nprint"]
    tasks["paper"] = {"extends": "humaneval", "data": "add.jsonl", "sampling": {"stop": stop}}


def test_humaneval_and_gsm8k_run_on_each_api_and_refusals_are_counted(project):
    with (
        OpenAI(solve) as gpt,
        OpenAIReasoning(solve) as thinker,
        Anthropic(solve) as claude,
        Gemini(solve, mishap) as gemini,
    ):
        servers = {"gpt": gpt, "thinker": thinker, "claude": claude, "gemini": gemini}
        configure(project, servers)
        sampling = project.config["models"]["thinker"]["sampling"]
        temperature = sampling.pop("temperature")
        first = project.run(fails=True)
        assert first.generated == 18 and len(thinker.calls) <= 4
        assert "set `sampling.temperature` to 1" in " ".join(first.stdout.split())
        sampling["temperature"] = temperature
        second = project.run()
    assert second.generated == 6 and len(gemini.calls) == 6
    assert {record["key"] for record in project.records()} > FIRST_RELEASE_KEYS
    found = {
        (row["model"], row["task"]): (float(row["value"]), row["refused"], row["unparsed"])
        for row in project.table()
    }
    perfect = {(name, task): (1, "0", "0") for name in servers for task in project.config["tasks"]}
    assert found == perfect | {("gemini", "gsm8k"): (0.5, "2", "0")}
    samples = project.samples("gemini", "gsm8k")
    assert [(each["outcome"], each["finish_reason"], each["answered_by"]) for each in samples] == [
        ("correct", "stop", "gemini-2.5-flash"),
        ("refused", "content_filter", "gemini-2.5-flash"),
        ("refused", "refusal", "gemini-2.5-flash"),
        ("correct", "stop", "smaller"),
    ]
    report = " ".join(second.stdout.split())
    assert "2 of 4 samples were filtered or refused" in report
    assert re.findall(r"(\w+) asked for \S+, and was answered by (.*?)\. To", report) == [
        ("gemini", "gemini-2.5-flash (5), smaller (1)")
    ]
    assert "50% refused" in (project / "results/report.html").read_text()
    _, *words = shlex.split(blocks("docs/hosted.md", "sh")[0])
    shown = project.evalmake(*words, "--configfile", "config.yaml").stdout
    assert "I will not say 4." in shown and shown.endswith("2 sample(s)\n")


def test_python_gets_a_refusal_and_the_model_that_answered_also_from_the_store(tmp_path):
    prompts, store = ["What is twice 2?", "What is twice 3?"], str(tmp_path / "store")
    with Gemini(solve, mishap) as server:
        for cached in (False, True):
            results = evalmake.generate(
                prompts, server.model(), mode="chat", max_tokens=64, store=store
            )
            assert [(each.finish_reason, each.answered_by, each.cached) for each in results] == [
                ("refusal", "gemini-2.5-flash", cached),
                ("stop", "smaller", cached),
            ]
