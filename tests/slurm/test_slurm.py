"""`snakemake --profile slurm` on a real Slurm. Each test ends with every request stored once."""

import pytest

from project import wait_for
from slurm.cluster import GPUS, GPUS_A_NODE, NODES
from slurm.runs import SLURM, assert_stored_once, at_work

pytestmark = pytest.mark.slow


def disturbed(project, disturb):
    """Do something to a job that is part of the way through, and let the run end."""
    (project / "slow").touch()  # A held job would not notice the warning of its time limit.
    with project.running(*SLURM) as driver:
        disturb(at_work(project))
        wait_for(lambda: len(project.jobs_seen()) == 2)
        (project / "slow").unlink()
        project.finish(driver)
    assert_stored_once(project)
    first, second = project.table("usage.csv")
    assert 0 < int(second["requests"]) < 600
    return first, second


def test_several_shards_and_then_a_forced_rerun_that_submits_nothing(sweep, cluster, site):
    stages = {"score": {"cpu_partition": "cpu", "mem_mb": 500, "runtime": 5}}
    site(stages, slurm_partition="requeue", gpu_model="a100", constraint="fast")
    sweep.config["shards"] = {"count": 3}
    sweep.run(*SLURM)
    assert_stored_once(sweep)
    jobs = cluster.submitted()
    asked = {(j["Partition"], j["TresPerJob"], j["Features"], j["NumTasks"]) for j in jobs}
    assert len(jobs) == 3 and asked == {("requeue", "gres:gpu:a100:1", "fast", "1")}
    assert len(cluster.jobs("--states=all", "--partition=cpu")) == 1
    assert len(cluster.jobs("--states=all")) == 4
    assert {job["NodeList"] for job in jobs} == set(NODES)
    assert {row["job_id"] for row in sweep.table("usage.csv")} <= {job["JobId"] for job in jobs}
    assert {job["HF_HUB_OFFLINE"] for job in sweep.jobs_seen()} == {"1"}
    site()
    assert sweep.run(*SLURM, "--forceall").jobs["collect"] == 1
    assert len(cluster.jobs("--states=all")) == 4
    assert_stored_once(sweep)


def test_scontrol_requeue(sweep, cluster):
    first, second = disturbed(sweep, lambda job: cluster.ask("scontrol", "requeue", job))
    assert first["job_id"] == second["job_id"]


def test_a_lost_node(sweep, cluster):
    lost = []
    first, second = disturbed(sweep, lambda job: lost.append(cluster.lose_node_of(job)))
    assert (first["state"], first["job_id"]) == ("killed", second["job_id"])
    assert {*lost, cluster.submitted()[0]["NodeList"]} == set(NODES)


def test_a_cancelled_job_is_submitted_again_with_more_time_and_memory(sweep, cluster):
    disturbed(sweep, lambda job: cluster.ask("scancel", job))
    first, second = sorted(cluster.submitted(), key=lambda job: int(job["JobId"]))
    assert (first["JobState"], second["JobState"]) == ("CANCELLED", "COMPLETED")
    assert second["TimeLimit"] > first["TimeLimit"]
    assert int(second["MinMemoryNode"][:-1]) == 2 * int(first["MinMemoryNode"][:-1])


def test_a_job_requeues_itself_when_slurm_warns_of_its_time_limit(sweep, cluster):
    def shorten(job):
        cluster.ask("scontrol", "update", f"job={job}", "TimeLimit=2")
        wait_for(lambda: cluster.submitted()[0]["Restarts"] == "1")
        cluster.ask("scontrol", "update", f"job={job}", "TimeLimit=10")

    disturbed(sweep, shorten)
    (job,) = cluster.submitted()
    assert (job["Restarts"], job["JobState"]) == ("1", "COMPLETED")


@pytest.mark.parametrize(("partition", "jobs"), [("requeue", 1), ("cancel", 2), ("grace", 1)])
def test_preemption(sweep, cluster, site, partition, jobs):
    def preempt(_):
        cluster.ask("sbatch", "--partition=urgent", f"--gpus={GPUS}", "--wrap=true")

    site(slurm_partition=partition)
    disturbed(sweep, preempt)
    assert len(cluster.submitted()) == jobs


def test_a_restarted_driver_waits_for_its_jobs_running_or_queued(sweep, cluster, site):
    site(slurm_partition="one")
    sweep.config["shards"] = {"count": 2}
    sweep.config["models"]["a"]["gpus"] = GPUS_A_NODE
    (sweep / "hold").touch()
    with sweep.running(*SLURM):
        at_work(sweep)
        wait_for(lambda: len(cluster.jobs("--states=PENDING")) == 1)
    assert sweep.status()["state"] == "killed"
    with sweep.running(*SLURM) as driver:
        wait_for(lambda: "waiting for an earlier run's" in (sweep / "running.log").read_text())
        (sweep / "hold").unlink()
        sweep.finish(driver)
    assert len(cluster.submitted()) == 2
    assert_stored_once(sweep)


def test_a_submitted_driver_survives_its_own_requeue(sweep, cluster):
    submit = "submit", "--configfile", "config.yaml", "--mem", "2G"
    (sweep / "hold").touch()
    sweep.evalmake(*submit)
    (driver,) = cluster.jobs("--name=evalmake-driver")
    assert f"already Slurm job {driver}" in sweep.evalmake(*submit, fails=True).stderr
    at_work(sweep)
    assert sweep.status()["state"] == "running"
    cluster.ask("scancel", "--signal=USR2", driver)
    log = sweep / sweep.status()["log"]
    wait_for(lambda: "waiting for an earlier run's" in log.read_text() or not cluster.jobs())
    (sweep / "hold").unlink()
    wait_for(lambda: not cluster.jobs())
    assert sweep.status()["state"] == "finished", log.read_text()
    assert "Restarts=1" in cluster.ask("scontrol", "show", "job", driver)
    assert len(cluster.submitted()) == 1
    assert_stored_once(sweep)


def test_the_failure_of_a_submitted_driver_shows_in_status(sweep, cluster):
    sweep.config["tasks"]["sums"]["prompt"] = "{{ qestion }}"
    sweep.evalmake("submit", "--configfile", "config.yaml", "--mem", "2G")
    wait_for(lambda: not cluster.jobs())
    status = sweep.status()
    assert status["state"] == "failed" and "qestion" in status["problem"]


def test_two_gpus_go_to_one_process_and_a_queued_job_ignores_the_config(sweep, cluster):
    sweep.config["models"]["a"]["gpus"] = 2
    blocker = cluster.ask("sbatch", "--parsable", f"--gpus={GPUS}", "--wrap=sleep 600")
    with sweep.running(*SLURM) as driver:
        wait_for(cluster.submitted)
        wait_for(lambda: [shard["state"] for shard in sweep.status()["shards"]] == ["queued"])
        (sweep / "config.yaml").write_text("models: [half edited")
        cluster.ask("scancel", blocker)
        sweep.finish(driver)
    (job,) = sweep.jobs_seen()
    assert len(job["CUDA_VISIBLE_DEVICES"].split(",")) == 2
    assert [each["NumTasks"] for each in cluster.submitted()] == ["1"]
    assert_stored_once(sweep)
