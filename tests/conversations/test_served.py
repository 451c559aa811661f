"""Conversations with a server: the guide's examples, faults, and the store's commands."""

import json
import re
import shutil

import pytest
import yaml

from chat_server import ChatServer, call
from doc_examples import blocks
from needs import need
from project import wait_for
from tool_model import turns

pytestmark = pytest.mark.slow

PAGE = "docs/conversations.md"
FAULTY = """
import os, time

class Faulty:
    tools = [{"name": "clock.read"}]

    def __init__(self, row, seed):
        self.kind, self.steps = row["id"], 0

    def step(self, message):
        self.steps += 1
        if self.kind == "raises":
            raise KeyError("no such thing")
        if self.kind == "dies":
            os._exit(1)
        if self.kind == "hangs":
            time.sleep(600)
        if self.kind == "rambles":
            return "text"
        if "tool_calls" in message:
            return {"role": "tool", "content": self.steps}

    def result(self):
        return self.steps == 3
"""
PAUSING = """
import pathlib, time

class Pausing:
    tools = [{"name": "clock.read"}]

    def __init__(self, row, seed):
        self.kind, self.steps = row["id"], 0

    def step(self, message):
        self.steps += 1
        while self.steps == 2 and pathlib.Path("pause").exists():
            pathlib.Path(self.kind + ".paused").touch()
            time.sleep(0.05)
        if "tool_calls" in message:
            return {"role": "tool", "content": time.time() if self.kind == "clock" else self.steps}
"""


def reply(body):
    messages = body["messages"]
    asked, results = messages[0]["content"], [m["content"] for m in messages if m["role"] == "tool"]
    if order := re.match(r"What do (\w+) and (\w+)", asked):
        lookups = [call("price", item=item) for item in order.groups()]
        return f"They cost {sum(map(int, results))}." if results else lookups
    if asked.startswith("Add") and "tools" in body:
        return f"So {results[0]}" if results else [call("python", code=asked[4:])]
    if asked.startswith("Add"):
        output = messages[-1]["content"].removeprefix("```output").strip("`\n")
        return f"So {output}" if messages[1:] else f"```python\nprint({asked[4:]})\n```\n```output"
    if asked.startswith("Rate"):
        return "yes" if "[user]\nAnd then?\n\n[assistant]\nAnswer 2" in asked else "no"
    if "tools" not in body:
        return f"Answer {len(messages) // 2 + 1}"
    if asked == "garbles":
        return [{"name": "clock_read", "arguments": '{"a": '}]
    if asked == "overflows" and results:
        return 400, {"error": {"message": "This model's maximum context length is 8 tokens"}}
    return "Done" if len(results) == 2 and asked != "loops" else [call("clock_read")]


@pytest.fixture
def server(project):
    with ChatServer(reply) as server:
        project.config["models"]["m"] = server.model() | {"sampling": {"max_tokens": 50}}
        yield server


def test_the_guide_and_faults_that_fail_only_their_sample(project, server):
    need(shutil.which("bwrap"), "bubblewrap")
    tasks = project.config["tasks"]
    for example in map(yaml.safe_load, blocks(PAGE, "yaml")):
        tasks |= example["tasks"]
    (project / "shop.py").write_text(blocks(PAGE, "python")[0])
    (project / "orders.csv").write_text(blocks(PAGE, "csv")[0])
    project.write_rows("dialogues.jsonl", [{"turns": ["Hello", "And then?"]}])
    project.write_rows("sums.jsonl", [{"question": "Add 1234 + 4321", "answer": 5555}])
    read = {"name": "clock.read", "arguments": {}}
    rows = [{"function": {"name": "clock.read"}, "calls": calls} for calls in ([read], [])]
    project.write_rows("calls.jsonl", [row | {"question": "When?"} for row in rows])
    tasks["shop"]["sampling"] |= {"temperature": 1, "n": 2}
    tasks["fenced"] = tasks["sums"] | {"environment": {"name": "python", "by": "fence"}}
    rubric = "Rate {{ all_messages }}"
    tasks["dialogue"]["scorer"] = {"name": "judge", "model": "m", "rubric": rubric}

    kinds = ["works", "raises", "dies", "hangs", "rambles", "garbles", "loops", "overflows"]
    project.write_rows("faults.jsonl", [{"id": kind} for kind in kinds])
    (project / "faulty.py").write_text(FAULTY)
    environment = {"name": "faulty.py:Faulty", "timeout_s": 4, "concurrency": 3}
    tasks["faults"] = {"data": "faults.jsonl", "prompt": "{{ id }}", "scorer": "environment"}
    tasks["faults"] |= {"environment": environment, "max_turns": 4}
    project.config["allow_code_execution"] = True

    project.run()

    assert [project.value("m", task) for task in ("shop", "sums", "fenced")] == [1, 1, 1]
    assert project.value("m", "shop", "pass^2") == project.value("m", "dialogue", "judge") == 1
    assert [s["rule"] for s in project.samples("m", "calls")] == ["calls-match", "unwanted-call"]
    faults = project.samples("m", "faults")
    assert [(sample["ended"], sample["outcome"]) for sample in faults] == [
        ("done", "correct"),
        *[("environment-failed", "grader_failed")] * 4,
        ("malformed-call", "unparsed"),
        ("max-turns", "wrong"),
        ("context", "wrong"),
    ]
    causes = "KeyError: 'no such thing' (faulty.py", "process ended", "over 4 s", "must return"
    assert all(cause in sample["rule"] for cause, sample in zip(causes, faults[1:], strict=False))
    page = (project / "results/report.html").read_text()
    for said in ("1 of 8 conversations ended with a malformed", "2 of 8 samples hit the token"):
        assert said in page
    shown = project.evalmake("show", "m", "shop", "--search", "price returns", "--limit", "1")
    assert re.search(r'price\(item="jam"\)\s+\[price returns\]\s+3\s', shown.stdout)


def test_a_killed_run_repeats_no_turn_and_the_commands_know_each(project, server):
    project.write_rows("rows.jsonl", [{"id": "steady"}, {"id": "clock"}])
    (project / "pausing.py").write_text(PAUSING)
    task = {"data": "rows.jsonl", "prompt": "{{ id }}", "environment": "pausing.py:Pausing"}
    project.config["tasks"]["t"] = task | {"scorer": "none"}
    (project / "pause").touch()
    with project.running():
        wait_for(lambda: len(list(project.folder.glob("*.paused"))) == 2)
    (project / "pause").unlink()
    assert len(server.bodies) == len(turns(project)) == 4

    def prune():
        for flag in project.folder.glob(".evalmake/store/models/*/*.writing"):
            flag.unlink()  # as is done a week after a kill
        project.evalmake("cache", "prune", "--unused", "--yes", "--configfile", "config.yaml")

    prune()
    project.run("--nolock")

    sent = [json.dumps(body["messages"]) for body in server.bodies]
    assert len(sent) == len(set(sent)) == 3 + 4, "Only the clock's second turn is asked anew."
    page = (project / "results/report.html").read_text()
    assert "1 of 2 conversations got another reply from the environment" in page
    prune()
    assert len(turns(project)) == 6

    project.evalmake("forget", "t", "--yes", "--configfile", "config.yaml")
    (cell,) = project.plan()["cells"]
    assert "conversations of 2 known turns, and more may follow" in cell["why"][-1]
    forgotten = project.folder.glob(".evalmake/store/models/*/forgotten/*.json")
    keys = {
        key for file in forgotten for own in json.loads(file.read_text()).values() for key in own
    }
    assert keys == {record["key"] for record in project.records()}
