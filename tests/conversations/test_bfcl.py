"""BFCL's own answers, through the workflow and beside its published checker."""

import json
import os
import random
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest

from chat_server import ChatServer
from evalmake.errors import EvalmakeError
from evalmake.scorers.conversation.calls import expected_calls, mismatch
from evalmake.tasks.bfcl import rows as bfcl
from evalmake.tasks.conversation.published import read_lines
from public_data import public_folder

pytestmark = pytest.mark.slow

# The checker's module would import every model's client, only to look up a spelling of names.
ORACLE = """
import collections, json, sys, types
config = sys.modules["bfcl_eval.constants.model_config"] = types.ModuleType("config")
config.MODEL_CONFIG_MAPPING = collections.defaultdict(
    lambda: types.SimpleNamespace(underscore_to_dot=False)
)
from bfcl_eval.eval_checker.ast_eval.ast_checker import Language, ast_checker

def is_valid(functions, made, accepted, category):
    try:
        return ast_checker(functions, made, accepted, Language.PYTHON, category, "m")["valid"]
    except Exception:
        return False

json.dump([is_valid(*case) for case in json.load(sys.stdin)], sys.stdout)
"""


@pytest.fixture
def folder(tmp_path):
    return public_folder("bfcl", tmp_path / "bfcl")


def own_answer(row, choose):
    """Return calls made of accepted values. `choose` picks one of a list."""

    def value(choice):
        if isinstance(choice, dict) and all(isinstance(each, list) for each in choice.values()):
            return arguments(choice, ())
        return list(map(value, choice)) if isinstance(choice, list) else choice

    def arguments(accepted, required):
        picked = {
            name: choose([c for c in choices if c != "" or name not in required] or [""])
            for name, choices in accepted.items()
        }
        return {name: value(c) for name, c in picked.items() if c != "" or name in required}

    required = {f["name"]: f["parameters"].get("required", ()) for f in row["function"]}
    pairs = (pair for call in row["calls"] for pair in call.items())
    return [{"name": name, "arguments": arguments(own, required[name])} for name, own in pairs]


def corrupted(calls, draw):
    """Return the calls after one change, which may be harmless."""
    calls = deepcopy(calls)
    call = draw.choice(calls)
    given = call["arguments"]
    name = draw.choice(list(given) or ["none"])
    value = given.get(name)
    changes = [
        lambda: calls.pop(),
        lambda: calls.append(call),
        lambda: calls.reverse(),
        lambda: call.update(name=call["name"] + "s"),
        lambda: given.pop(name, None),
        lambda: given.update(extra=1),
        lambda: given.update({name: str(value)}),
        lambda: given.update({name: [value]}),
        lambda: given.update({name: value.upper() if isinstance(value, str) else None}),
        lambda: given.update({name: float(value) if isinstance(value, int) else 0}),
        lambda: given.update({name: value * 2 if isinstance(value, str | float | list) else 1}),
        lambda: given.update({name: value[::-1] if isinstance(value, str | list) else ""}),
    ]
    draw.choice(changes)()
    return calls


def is_accepted(row, calls):
    tools = {function["name"]: function for function in row["function"]}
    return mismatch(calls, expected_calls(json.dumps(row["calls"])), tools) is None


def test_its_own_answers_score_full_marks_in_every_category(project, folder):
    answers = {}
    for row in bfcl.rows(folder):
        answers[row["question"], json.dumps([f["parameters"] for f in row["function"]])] = [
            {"name": call["name"].replace(".", "_"), "arguments": json.dumps(call["arguments"])}
            for call in own_answer(row, lambda choices: choices[0])
        ]

    def reply(body):
        schemas = json.dumps([tool["function"]["parameters"] for tool in body["tools"]])
        return answers[body["messages"][0]["content"], schemas] or "None of these fits."

    with ChatServer(reply) as server:
        project.config["models"]["m"] = server.model() | {"sampling": {"max_tokens": 50}}
        project.config["tasks"]["bfcl"] = {"references": str(folder)}
        project.run()

    samples = project.samples("m", "bfcl")
    assert len(samples) == 1240 and {s["group"] for s in samples} == bfcl.CATEGORIES.keys()
    assert [(s["id"], s["rule"]) for s in samples if s["score"] != 1] == []


def test_files_with_other_rows_are_refused(folder):
    (folder / "simple.jsonl").write_bytes((folder / "multiple.jsonl").read_bytes())
    with pytest.raises(EvalmakeError, match=r"simple\.jsonl is missing, or does not have the"):
        bfcl.download({}, str(folder))


@pytest.mark.reference
def test_it_agrees_with_the_published_checker(folder):
    """BFCL_EVAL names a folder made by `pip install --no-deps --target FOLDER bfcl-eval`."""
    if not Path(os.environ.get("BFCL_EVAL", ""), "bfcl_eval").exists():
        pytest.skip("BFCL_EVAL names no folder with the package bfcl-eval")
    published = {
        row["id"]: row["function"] if isinstance(row["function"], list) else [row["function"]]
        for category in bfcl.CATEGORIES
        for row in read_lines(folder / f"{category}.jsonl")
    }
    draw, rows = random.Random(0), [row for row in bfcl.rows(folder) if row["calls"]]
    own = [(row, own_answer(row, draw.choice)) for row in rows for _ in range(3)]
    changed = [(row, corrupted(calls, draw)) for row, calls in own for _ in range(3)]
    assert all(is_accepted(*case) for case in own)

    for cases in (own, changed):
        asked = [
            (
                published[r["id"]],
                [{c["name"]: c["arguments"]} for c in calls],
                r["calls"],
                r["category"],
            )
            for r, calls in cases
        ]
        said = subprocess.check_output(
            [sys.executable, "-c", ORACLE],
            input=json.dumps(asked).encode(),
            cwd=os.environ["BFCL_EVAL"],
        )
        theirs = json.loads(said)
        agreed = sum(is_accepted(*case) == valid for case, valid in zip(cases, theirs, strict=True))
        print(f"{agreed} of {len(cases)} agree, and the checker accepts {sum(theirs)}")
        assert agreed >= 0.99 * len(cases)
