"""A Slurm that is full, slow to start jobs, or set up otherwise than the profile says."""

import pytest

from project import wait_for
from slurm.runs import SLURM, assert_stored_once

pytestmark = pytest.mark.slow

# What sbatch prints at a limit. A real limit needs Slurm's accounting database.
AT_LIMIT = """
if [ "$(squeue -h | wc -l)" -ge {most} ]; then
  echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
  echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" >&2
  exit 1
fi
"""


def before_sbatch(cluster, lines):
    """Run shell lines before each `sbatch`, one call at a time."""
    first, rest = (cluster.bin / "sbatch").read_text().split("\n", 1)
    lock = f"exec 9>{cluster.folder}/sbatch.lock; flock 9"
    (cluster.bin / "sbatch").write_text("\n".join([first, lock, lines, rest]))


def test_jobs_that_never_start_or_are_never_taken_have_their_work_done_by_others(sweep, cluster):
    """Of five shards, two run, two are held for good, and one is over the limit on submissions."""
    sweep.config["shards"] = {"count": 5}
    hold_two = '[ "$(squeue -h -t all | wc -l)" -lt 2 ] && set -- --hold "$@"'
    before_sbatch(cluster, AT_LIMIT.format(most=4) + hold_two)
    (sweep / "hold").touch()
    with sweep.running(*SLURM) as driver:
        wait_for(lambda: len(sweep.jobs_seen()) == 2)
        details = sorted((shard["state"], shard["detail"]) for shard in sweep.status()["shards"])
        (sweep / "hold").unlink()
        sweep.finish(driver)
    assert [state for state, _ in details] == ["generating"] * 2 + ["queued"] * 2 + ["waiting"]
    assert "it is held" in details[2][1] and "QOSMaxSubmitJobPerUserLimit" in details[4][1]
    assert_stored_once(sweep)
    states = sorted(job["JobState"] for job in cluster.submitted())
    assert states == ["CANCELLED"] * 2 + ["COMPLETED"] * 2
    assert {shard["state"] for shard in sweep.status()["shards"]} == {"finished"}
    log = (sweep / "running.log").read_text()
    assert log.count("wait their turn") == 1 and "Error" not in log


def test_a_job_that_was_turned_away_is_submitted_when_there_is_room(sweep, cluster):
    blocker = cluster.ask("sbatch", "--parsable", "--wrap=sleep 600")
    before_sbatch(cluster, f"echo >>{sweep / 'tries'}" + AT_LIMIT.format(most=1))
    with sweep.running(*SLURM) as driver:
        wait_for(lambda: (sweep / "tries").exists() and (sweep / "tries").stat().st_size > 5)
        cluster.ask("scancel", blocker)
        sweep.finish(driver)
    assert_stored_once(sweep)


@pytest.mark.reference
def test_a_job_that_was_taken_though_sbatch_timed_out_is_replaced(sweep, cluster):
    real = (cluster.bin / "sbatch").read_text().splitlines()[1].replace("exec ", "")
    timed_out = (
        "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    )
    held = real.replace('"$@"', '--hold "$@"')
    before_sbatch(
        cluster,
        f"if mkdir {sweep / 'once'} 2>&-; then {held} >/dev/null; echo {timed_out} >&2; exit 1; fi",
    )
    sweep.run(*SLURM)
    assert_stored_once(sweep)
    assert sorted(job["JobState"] for job in cluster.submitted()) == ["CANCELLED", "COMPLETED"]


def test_a_wrong_partition_is_quoted_and_not_tried_again(sweep, cluster, site):
    site(slurm_partition="gpus")
    before_sbatch(cluster, f"echo >>{sweep / 'tries'}")
    outcome, status = sweep.run(*SLURM, fails=True), sweep.status()
    said = "Slurm refused the job: sbatch: error: invalid partition specified: gpus"
    assert said in outcome.stderr and said in outcome.stdout and said in status["problem"]
    assert [(s["state"], said in s["detail"]) for s in status["shards"]] == [("refused", True)]
    assert (sweep / "tries").read_text() == "\n"


def test_a_job_that_can_never_start_is_pointed_out(sweep, cluster, site):
    site(slurm_partition="short")
    sweep.env["SQUEUE_PARTITION"] = "cpu"  # A user's own default must hide no job.
    said = "PartitionTimeLimit: it can never start, since it asks for more time than is allowed"
    with sweep.running(*SLURM):
        wait_for(lambda: said in (sweep / "running.log").read_text())
        assert said in sweep.status()["shards"][0]["detail"]
