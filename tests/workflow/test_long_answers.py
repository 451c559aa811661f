"""No token is generated twice: not after another `max_tokens`, and not after a kill."""

import re

import pytest

from driven_engine import ENGINES, EOS, SMALL
from project import sums, sums_task, wait_for

pytestmark = pytest.mark.slow
SCORER = "def score(response, target, row):\n    return len(response) + response.count('e') / 100\n"


def generated_tokens(project):
    return sum(int(row["output_tokens"]) for row in project.table("usage.csv"))


def lengths(project):
    return [row["output_tokens"] for row in project.samples("a", "sums")]


def sampled(project, engine="transformers", **sampling):
    """Twelve answers, each of which ends at any token with a chance of a few percent."""
    project.write_rows("sums.jsonl", sums(6))
    project.add_model("a", engine=engine, dtype="float32", options=SMALL)
    (project / "size.py").write_text(SCORER)
    sampling |= {"temperature": 1.0, "n": 2, "stop": ["q", "z"], "logit_bias": {EOS: 3}}
    project.config["deterministic"] = True
    project.config["tasks"]["sums"] = sums_task(sampling=sampling, scorer="size.py:score")
    return sampling


@pytest.mark.parametrize("engine", ENGINES)
def test_another_limit_generates_only_the_tokens_past_the_stored_ones(project, engine):
    sampling = sampled(project, engine, max_tokens=16)
    project.run()
    short, short_score = lengths(project), project.table()[0]
    assert min(short) < 16 == max(short) and generated_tokens(project) == sum(short)

    sampling["max_tokens"] = 24
    cut_off = sum(row["finish_reason"] == "length" for row in project.samples("a", "sums"))
    plan = project.plan()
    assert (plan["missing"], plan["continued"], plan["reused"]) == (cut_off, cut_off, 12 - cut_off)
    project.run()
    assert max(lengths(project)) == 24 and generated_tokens(project) == sum(lengths(project))
    curve = {row["max_tokens"]: row for row in project.table("budgets.csv")}
    for name in ("value", "ci_low", "ci_high", "truncated"):
        assert (curve["16"][name], curve["24"][name]) == (
            short_score[name],
            project.table()[0][name],
        )

    sampling["max_tokens"] = 20
    assert project.run().jobs["generate"] == 0
    reused = project.responses("a", "sums")
    project.config["store"] = "empty-store"
    project.run()
    assert project.responses("a", "sums") == reused and max(lengths(project)) == 20


def test_a_killed_job_goes_on_from_its_saved_parts(project):
    sampled(project, max_tokens=40, min_tokens=30)
    project.write_rows("sums.jsonl", sums(1))
    project.allow_faults()
    (project / "slow_steps").touch()

    def parts():
        return list(project.folder.glob(".evalmake/store/parts/models/*/*.jsonl"))

    with project.running():
        wait_for(lambda: len(parts()) >= 10)
    assert not project.records()
    (project / "slow_steps").unlink()
    plan = project.plan()
    assert (plan["cached"], plan["continued"]) == (0, 1)
    note = r"1 go on from (\d+) stored tokens, if the engine can do so exactly"
    saved = int(re.fullmatch(note, plan["cells"][0]["why"][-1])[1])
    project.run()
    resumed = project.responses("a", "sums")
    assert int(project.table("usage.csv")[-1]["output_tokens"]) == sum(lengths(project)) - saved
    assert saved >= 10 and not parts()
    project.config["store"] = "empty-store"
    project.run()
    assert project.responses("a", "sums") == resumed
