"""Jobs that run side by side take work from each other."""

import os
import signal

import pytest

from project import CHECKOUT, sums, sums_task, wait_for

pytestmark = pytest.mark.slow
GPUS = "--profile", str(CHECKOUT / "profiles" / "local-gpu")


@pytest.fixture
def two_jobs(project):
    """Two checkpoints of 300 requests each, in two shards."""
    project.allow_faults()
    project.env["CUDA_VISIBLE_DEVICES"] = (
        f"{os.getpid()}0,{os.getpid()}1"  # which no other test locks
    )
    project.write_rows("sums.jsonl", sums(300))
    for name in "ab":
        project.add_model(name, name, options={"batch_size": 4, "device": "cpu"})
    project.config["tasks"]["sums"] = sums_task(sampling={"max_tokens": 2})
    project.config["shards"] = {"count": 2}
    return project


def assert_stored_once(project):
    keys = [record["key"] for record in project.records()]
    assert len(keys) == len(set(keys)) == 600


def test_a_slow_job_is_helped_with_its_checkpoint(two_jobs):
    (two_jobs / "slow_job").write_text("0.1")
    two_jobs.run(*GPUS)
    assert_stored_once(two_jobs)
    slow, quick = sorted(two_jobs.attempts(), key=lambda attempt: attempt["requests"])
    assert (two_jobs / f"slow_job.{slow['pid']}").exists()
    assert slow["requests"] < 300 and (slow["loads"], quick["loads"]) == (1, 2)
    assert all(each["planned"] == each["requests"] for each in (slow, quick))
    assert two_jobs.status()["stored"] == 600


def test_variants_of_a_conversation_do_not_generate_a_shared_turn_in_two_jobs(two_jobs):
    (two_jobs / "slow_job").write_text("0.05")
    two_jobs.write_rows("sums.jsonl", sums(37))
    del two_jobs.config["models"]["b"]
    variants = {"one": {}, "two": {"turns": ["Sure?"]}, "three": {"turns": ["Sure?", "Why?"]}}
    sampling = {"max_tokens": 2, "temperature": 1, "n": 3}
    two_jobs.config["tasks"]["sums"] = sums_task(mode="chat", sampling=sampling, variants=variants)
    two_jobs.run(*GPUS)
    turns = [record["key"] for record in two_jobs.records() if "conversation" not in record]
    assert len(turns) == len(set(turns)) == 37 * 3 * 3
    assert [attempt["requests"] > 0 for attempt in two_jobs.attempts()] == [True, True]


def test_the_work_of_a_dead_job_is_taken_up(two_jobs):
    (two_jobs / "hold").touch()
    with two_jobs.running(*GPUS) as driver:
        wait_for(lambda: len(two_jobs.records()) == 40)
        os.kill(two_jobs.attempts()[0]["pid"], signal.SIGKILL)
        (two_jobs / "hold").unlink()
        assert driver.wait(400) == 1  # With no retries, a job that died fails the run.
    assert_stored_once(two_jobs)
    assert len(two_jobs.table()) == 1  # The cell of the job that lived is reported.
    assert two_jobs.run(*GPUS).jobs["generate"] == 0
