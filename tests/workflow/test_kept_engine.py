"""`keep_engine_min`, and the head start on imports. tests/real_vllm has them on vLLM."""

import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

import plain_model
import sleepy_engine
from kept_engines import keeping, kept, processes_in
from project import CHECKOUT, kill_group, sums, sums_task, wait_for

pytestmark = pytest.mark.slow


def assert_answers_of(project, folder):
    for row in project.samples("m", "sums"):
        prompt = row["prompt"].removeprefix("<s>")
        assert row["response"] == plain_model.greedy_text(folder, prompt, 8)


@pytest.fixture
def project(project):
    project.write_rows("sums.jsonl", sums(4))
    project.config["tasks"]["sums"] = sums_task()
    project.add_model("m")
    with keeping(project):
        yield project


def test_an_engine_is_reused_for_other_weights_and_replaced_when_it_must_be(project, tiny):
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
    assert [(a["pid"], a["woke_engine"]) for a in project.attempts()] == [
        (first["pid"], False),
        (first["pid"], True),
    ]

    # Another environment, for a short while.
    project.env["CUBLAS_WORKSPACE_CONFIG"] = ":16:8"
    project.config |= {"salt": "again", "keep_engine_min": 0.02}
    assert project.run().generated == 4
    assert project.attempts()[-1]["pid"] != first["pid"]
    wait_for(lambda: not processes_in(project), 30)
    assert not list(address.parent.iterdir())


def use_sleepy_engine(project):
    sleepy_engine.install(project)
    project.config["models"]["m"]["engine"] = "sleepy"


def test_a_new_engine_takes_over_from_one_that_fails_dies_is_unfit_or_is_dead(project):
    def run_with(fault):
        (project / fault).touch()
        project.config["salt"] = fault
        assert project.run().generated == 4
        (project / fault).unlink()
        return sleepy_engine.take_calls(project)

    use_sleepy_engine(project)
    assert run_with("nothing") == ["a preload", "a start"]
    assert run_with("wake_fails") == ["a wake", "b start"]
    assert run_with("dies") == ["a wake", "b start"]

    project.config["models"]["m"]["dtype"] = "bfloat16"
    assert run_with("other_settings") == ["a start"]

    last, _ = kept(project)
    os.kill(last["pid"], signal.SIGKILL)
    (project / "slow").touch()
    project.write_rows("sums.jsonl", sums(1000))
    with project.running() as run:
        wait_for(lambda: len(project.records()) > 16)
        assert "is working" in project.evalmake("engine", "stop", fails=True).stdout
        kill_group(run)
    wait_for(lambda: not processes_in(project), 30)
    assert project.attempts()[-1]["state"] == "stopped"
    assert "no kept engine" in project.evalmake("engine", "stop", last["id"], fails=True).stderr


def test_by_default_an_engine_is_imported_ahead_only_for_new_work_and_is_not_kept(project):
    use_sleepy_engine(project)
    del project.config["keep_engine_min"]
    project.config["tasks"]["sums"]["prompt"] = "~" * 150 + "{{ question }}"  # a token each
    project.env["CUDA_VISIBLE_DEVICES"] = "3,5"
    assert project.run("--profile", str(CHECKOUT / "profiles/local-gpu")).generated == 4
    assert sleepy_engine.take_calls(project) == ["a preload", "a start"]
    assert not processes_in(project)
    assert (project / "shared_tokens").read_text() == str(4 * 128)

    shutil.rmtree(project / "results")
    project.run()
    assert sleepy_engine.take_calls(project) == []

    project.config["models"] = {"renamed": project.config["models"]["m"]}
    assert project.run().generated == 0
    assert sleepy_engine.take_calls(project) == ["a preload"]
    assert not processes_in(project)
