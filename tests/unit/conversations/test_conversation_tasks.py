"""The config and the items of conversations."""

import json
from pathlib import Path

import pytest

from evalmake.errors import EvalmakeError
from evalmake.stages.generate.conversations.python import last_program
from evalmake.system.tables import read_table_rows
from evalmake.tasks.conversation.items import prepare
from evalmake.tasks.conversation.script import Scenario
from prepared import jsonl, load_task

pytestmark = pytest.mark.usefixtures("here")


def items(data, **settings):
    task = load_task("t", {"data": data, "scorer": "none"} | settings).experiment.tasks["t"]
    prepare(task, {"data": Path(data)}, 0, False, Path("items.parquet"), str)
    return [
        (json.loads(item["messages"]), Scenario.model_validate_json(item["for_requests"]))
        for item in read_table_rows(Path("items.parquet"))
    ]


def test_turns_and_tools_come_from_a_csv_as_from_json():
    tool = {"name": "f", "parameters": {"type": "object"}}
    Path("a.csv").write_text(
        f'turns,tools\n"[""A"", ""B""]","{json.dumps(tool).replace(chr(34), 2 * chr(34))}"\n'
    )
    Path("e.py").write_text("class E:\n    def step(self, message): ...")
    jsonl("a.jsonl", [{"turns": ["A", "B"], "tools": [{"type": "function", "function": tool}]}])
    settings = {"turns": "{{ turns }}", "tools": "{{ tools }}", "environment": "e.py:E"}

    ((messages, scenario),) = items("a.csv", **settings)

    assert [(messages, scenario)] == items("a.jsonl", **settings)
    assert (messages[0]["content"], scenario.turns, scenario.max_turns) == ("A", ["B"], 20)


def test_turns_follow_a_prompt_and_a_short_row_ends_sooner():
    Path("a.csv").write_text("a,b,c\nA,B,C\nA,B,\n")
    made = items("a.csv", prompt="{{ a }}", turns=["{{ b }}", "{{ c }}"])
    assert [scenario.turns for _, scenario in made] == [["B", "C"], ["B"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_turns": 3}, "is for a conversation"),
        ({"environment": "shell"}, "neither `python` nor a class"),
        ({"environment": "none.py:E"}, "there is no file none.py"),
        ({"environment": "e.py:function"}, "a class with a method `step"),
        ({"environment": {"name": "e.py:E", "by": "fence"}}, "has no effect"),
        ({"environment": "python", "scorer": "environment"}, "needs a class with a `result`"),
        ({"turns": ["a"], "tools": [{"name": "f"}]}, "need an `environment`"),
        ({"turns": "{{ [{'role': 'user'}] }}"}, "must be a user's text"),
        ({"turns": ["", "b"]}, "one of them is empty"),
        ({"turns": ["a"], "budgets": [8]}, "lower token limits"),
        ({"tools": [{"description": "x"}]}, "a schema with a `name`"),
        ({"tools": [{"name": "f"}, {"name": "f"}]}, "2 tools are called f"),
        ({"tools": [{"name": "f"}], "scorer": "tool_calls"}, "needs the calls as `target`"),
    ],
)
def test_a_mistake_is_named(settings, message):
    Path("e.py").write_text("def function(): ...")
    with pytest.raises(EvalmakeError, match=message):
        items(jsonl("a.jsonl", [{"q": "Why?"}]), prompt="{{ q }}", **settings)


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("So:\n```python\nprint(1)\n```\n", "print(1)"),
        ("```python\na\n```\n```output\n1\n```\n```py\nb\n```", "b"),
        ("```python\na\n```\n```output\n1\n```\n", None),
        ("```python\na\n```\nThat gives 1.", None),
        ("```sh\nls\n```", None),
    ],
)
def test_only_a_block_that_ends_the_answer_is_a_program(text, program):
    assert last_program(text) == program
