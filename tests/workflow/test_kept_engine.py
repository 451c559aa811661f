"""`keep_engine_min`, on the transformers engine. tests/real_vllm has the same on vLLM."""

import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

import plain_model
from kept_engines import attempts, keeping, kept, processes_in
from project import kill_group, sums, sums_task, wait_for

pytestmark = pytest.mark.slow


def assert_answers_of(project, folder):
    for row in project.samples("m", "sums"):
        prompt = row["prompt"].removeprefix("<s>")
        assert row["response"] == plain_model.greedy_text(folder, prompt, 8)


@pytest.fixture
def keeper(project):
    project.write_rows("sums.jsonl", sums(4))
    project.config["tasks"]["sums"] = sums_task()
    project.add_model("m")
    with keeping(project):
        yield project


def test_an_engine_is_reused_for_other_weights_and_replaced_when_it_must_be(keeper, tiny):
    project = keeper
    assert project.run().generated == 4
    (first,) = kept(project)
    assert (first["state"], first["models"]) == ("asleep", ["m"]) and first["ends_in_s"] > 500
    assert "keep_engine_min" not in (project / "results/lock.yaml").read_text()
    assert first["id"] in project.evalmake("engine", "list").stdout
    (address,) = Path(project.env["TMPDIR"]).glob("*/*.socket")
    assert [stat.S_IMODE(p.stat().st_mode) for p in (address.parent, address)] == [0o700, 0o600]

    # Other weights at the same path, through another command, in another terminal.
    shutil.copy(tiny / "b/model.safetensors", project / "models/m")
    project.env["SSH_TTY"] = "another"
    run = project.evalmake("run", "--configfile", "config.yaml", "--", "--cores", "2")
    assert run.generated == 4 and "4/4" in run.output
    assert_answers_of(project, tiny / "b")
    assert [(a["pid"], a["woke_engine"]) for a in attempts(project)] == [
        (first["pid"], False),
        (first["pid"], True),
    ]

    # Another environment, for a short while.
    project.env["CUBLAS_WORKSPACE_CONFIG"] = ":16:8"
    project.config |= {"salt": "again", "keep_engine_min": 0.02}
    assert project.run().generated == 4
    assert attempts(project)[-1]["pid"] != first["pid"]
    wait_for(lambda: not processes_in(project), 30)
    assert not list(address.parent.iterdir())


def test_a_dead_engine_is_replaced_and_a_killed_run_takes_its_engine_along(keeper):
    project = keeper
    project.run()
    (first,) = kept(project)
    os.kill(first["pid"], signal.SIGKILL)
    project.write_rows("sums.jsonl", sums(3000))
    project.config["models"]["m"]["options"] = {"batch_size": 1}
    with project.running() as run:
        wait_for(lambda: len(project.records()) > 8)
        (second,) = kept(project)
        assert second["state"] == "working" and second["pid"] != first["pid"]
        assert "is working" in project.evalmake("engine", "stop", fails=True).stdout
        kill_group(run)
    wait_for(lambda: not processes_in(project), 30)
    assert attempts(project)[-1]["state"] == "stopped" and len(project.records()) < 3000
    assert "None is kept" in project.evalmake("engine", "stop", first["id"], fails=True).stderr
