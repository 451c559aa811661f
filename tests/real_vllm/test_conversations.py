"""A model that calls a tool, on real vLLM."""

from importlib.util import find_spec

import pytest

from driven_engine import SMALL
from needs import need
from tool_model import add_safe, turns

pytestmark = [pytest.mark.slow, pytest.mark.vllm]


def test_a_trained_model_solves_its_task_with_one_engine_and_is_replayed_with_none(project):
    need(find_spec("vllm"), "vllm")
    add_safe(project, engine="vllm", dtype="float32", options=SMALL | {"enforce_eager": True})

    assert project.run().jobs["generate"] == 1

    assert (project.value("m", "safe"), len(turns(project))) == (1, 4 * 3)

    made_by = project.table("protocol.csv")[0]["engine"]
    project.config["tasks"]["safe"]["max_turns"] = 5
    project.run()
    assert (project.value("m", "safe"), len(turns(project))) == (1, 4 * 3)
    assert [float(row["start_s"]) > 0 for row in project.table("usage.csv")] == [True, False]
    assert project.table("protocol.csv")[0]["engine"] == made_by
