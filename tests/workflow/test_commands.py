"""The subcommands that look at a project's store, or change it."""

import shutil

import pytest

from loopback_hub import LoopbackHub, folder_files
from project import CHECKOUT, sums, sums_task, wait_for

pytestmark = pytest.mark.slow
CONFIG = "--configfile", "config.yaml"


def test_plan_shows_the_prompt_and_generates_nothing(done):
    done.config["tasks"]["new"] = sums_task(prompt="Sum \x1b[2J{{ question }}", limit=3)
    shown = done.evalmake("plan", *CONFIG, "--prompt")
    assert "Sum \\x1b[2JWhat is 0 plus 0?" in shown.stdout and "new task" in shown.stdout
    assert "12 of 15 requests are in the store. 3 to generate in 1 shard" in shown.stdout
    assert shown.generated == 0
    run = done.run()
    assert (run.generated, run.jobs["render"]) == (3, 0)


def test_plan_doubts_the_data_before_anything_is_generated(done):
    done.config["tasks"]["new"] = sums_task(data="sums.csv")
    (done / "sums.csv").write_text("Input,Key\nQuestion,Answer\n1 plus 1?,2\nTotal,2\n")
    assert "set `header_line`" in done.evalmake("plan", *CONFIG, fails=True).stderr
    done.config["tasks"]["new"]["data"] = {"file": "sums.csv", "header_line": 2}
    assert "new: sums.csv, line 4, is scored as an item" in done.evalmake("plan", *CONFIG).stdout


def test_status_follows_a_run(done):
    done.allow_faults()
    done.write_rows("sums.jsonl", sums(600))
    (done / "hold").touch()
    with done.running() as driver:
        wait_for(lambda: len(done.records()) == 12 + 20)
        wait_for(lambda: done.status()["stored"] == 12 + 20)  # A job reports once a second.
        status = done.status()
        assert (status["state"], status["requests"]) == ("running", 600)
        assert "tokens/s" in done.evalmake("status").stdout
        (done / "hold").unlink()
        done.finish(driver)
    status = done.status()
    assert (status["state"], status["stored"]) == ("finished", 600)


def test_forget_asks_first_and_prune_frees_the_space(done):
    done.config["tasks"]["new"] = sums_task(prompt="{{ question }}", limit=3)
    done.run()
    refused = done.evalmake("forget", "new", *CONFIG, typed="n\n", fails=True)
    assert "Forget these 3 results" in refused.stdout
    assert "'new'" in done.evalmake("forget", "nwe", *CONFIG, fails=True).stderr
    assert "Nothing to prune" in done.evalmake("cache", "prune", *CONFIG).stdout
    done.evalmake("forget", "a", "new", *CONFIG, typed="yes\n")
    assert done.run().generated == 3
    assert done.evalmake("cache", "prune", *CONFIG, fails=True).generated == 0
    assert done.evalmake("cache", "prune", *CONFIG, "--yes").generated == -3
    del done.config["tasks"]["sums"]
    assert done.evalmake("cache", "prune", "--unused", *CONFIG, "--yes").generated == -12
    assert done.run().generated == 0


def test_cache_lists_verifies_and_drops_a_model(done):
    (segment,) = done.segments()
    identity = segment.parent.name[:12]
    assert done.evalmake("cache", "list").stdout.splitlines()[1].split()[:4] == [
        *(identity, "a", "transformers", "12")
    ]
    assert "12 records are intact" in done.evalmake("cache", "verify").stdout
    segment.write_bytes(segment.read_bytes().replace(b'"text":"', b'"text":"!', 1))
    damaged = done.evalmake("cache", "verify", fails=True).stdout
    assert segment.name in damaged and "11 records are intact" in damaged
    assert done.evalmake("cache", "prune", "--yes").generated == -1
    assert "11 records are intact" in done.evalmake("cache", "verify").stdout
    assert done.evalmake("cache", "prune", "--older-than", "1", "--yes").generated == 0
    done.evalmake("cache", "prune", "--identity", identity, "--yes")
    assert "is empty" in done.evalmake("cache").stdout


def test_a_hub_model_moves_only_on_update(project, tiny, tmp_path):
    project.write_rows("sums.jsonl", sums(3))
    project.config["tasks"]["sums"] = sums_task()
    project.config["models"]["hub"] = {"path": "lab/tiny", "engine": "transformers"}
    with LoopbackHub(tmp_path / "hub") as hub:
        project.env |= hub.env
        hub.commit("model", "lab/tiny", folder_files(tiny / "a"))
        assert project.run().generated == 3
        newer = hub.commit("model", "lab/tiny", folder_files(tiny / "b"))
        shutil.rmtree(project / "results")
        assert project.plan()["missing"] == 0
        assert newer[:12] in project.evalmake("update", *CONFIG).stdout
        assert project.plan()["cells"][0]["why"] == ["weights changed"]


def test_the_local_gpu_profile_gives_each_job_its_own_gpus(done):
    done.allow_faults()
    done.env["CUDA_VISIBLE_DEVICES"] = "5,7"
    done.env["TMPDIR"] = str(done.folder)
    done.write_rows("sums.jsonl", sums(600))
    done.config["shards"] = {"count": 2}
    done.config["models"]["a"]["options"] = {"device": "cpu"}
    (done / "hold").touch()
    with done.running("--profile", str(CHECKOUT / "profiles/local-gpu")) as driver:
        wait_for(lambda: len(done.jobs_seen()) == 2)
        wait_for(lambda: [each["state"] for each in done.status()["shards"]] == ["generating"] * 2)
        (done / "hold").unlink()
        done.finish(driver)
    assert {job["CUDA_VISIBLE_DEVICES"] for job in done.jobs_seen()} == {"5", "7"}


def test_text_that_the_locale_lacks_is_shown_escaped(project):
    project.write_rows("sums.jsonl", sums(1))
    project.config["tasks"]["sums"] = sums_task()
    project.config["report"]["metrics"] = {"sums": "正解率"}
    project.add_answers("m", "sums", {"q0": "東 0"})
    project.env["PYTHONIOENCODING"] = "latin-1"
    assert r"no metric '\u6b63" in project.run().stdout
    assert r"\u6771 0" in project.evalmake("show", "m", "sums").stdout
