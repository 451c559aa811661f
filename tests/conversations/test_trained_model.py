"""A real model that calls a tool, through the whole workflow."""

import json

import pytest

from project import Project
from tool_model import TOOLS, add_safe, turns

pytestmark = pytest.mark.slow


@pytest.mark.reference
def test_it_solves_its_task_and_no_turn_is_generated_twice(project, tmp_path):
    add_safe(project, engine="transformers")
    safe = project.config["tasks"]["safe"]
    safe["export"] = "correct"
    first = {key: safe[key] for key in ("data", "prompt")} | {"tools": TOOLS}
    project.config["tasks"] |= {
        "first": first
        | {
            "target": '[{"name": "look", "arguments": {"box": "{{ id[0] }}"} }]',
            "sampling": {"max_tokens": 12},
            "scorer": "tool_calls",
        },
        "cut": safe | {"sampling": {"max_tokens": 3}, "export": []},
        "long": {"data": "safe.jsonl", "turns": ["Open {{ id }}", "?" * 200], "scorer": "none"},
    }

    assert project.run().jobs["generate"] == 1

    values = [project.value("m", "safe", name) for name in ("accuracy", "turns", "tool_calls")]
    assert values == [1, 3, 2] and project.value("m", "first") == 1
    assert project.samples("m", "safe")[0]["conversation"] == (
        '[assistant calls]\nlook(box="W")\n\n[look returns]\n1\n\n'
        '[assistant calls]\nlook(box="X")\n\n[look returns]\n2\n\n[assistant]\nThe code is 12'
    )
    for task, why in (("cut", "max-tokens"), ("long", "context")):
        ends = {(s["ended"], s["finish_reason"], s["turns"]) for s in project.samples("m", task)}
        assert ends == {(why, "length", 1)}
    assert len(turns(project)) == len(set(turns(project)))
    row = json.loads((project / "results/datasets/m/safe.correct.jsonl").read_text().split("\n")[0])
    roles = ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert ([message["role"] for message in row["messages"]], row["tools"]) == (roles, TOOLS)

    # Z is the first result of one conversation, and the second of another.
    before = len(turns(project))
    (project / "digits.py").write_text("DIGITS = dict(W=1, X=2, Y=3, Z=1)")
    project.config["tasks"]["cut"]["sampling"]["max_tokens"] = 12
    project.run()
    assert len(turns(project)) - before == 2 + 1
    assert [s["response"][-2:] for s in project.samples("m", "safe")] == ["12", "23", "11", "11"]

    project.evalmake("export", str(tmp_path / "export"), "--configfile", "config.yaml")
    export = Project(tmp_path / "export", project.tiny)
    export.config = {"store": "store"}
    assert not list(export.folder.rglob("*.safetensors"))
    rebuilt = export.call([export.python, "-m", "snakemake", "--cores", "2"])
    assert "This run reproduces its lock" in rebuilt.output
    assert export.table() == project.table()
    assert len(turns(export)) == 4 * 3 + 4
