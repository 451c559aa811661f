import pytest

from evalmake.cluster.oversight import DoubtfulJobs
from evalmake.cluster.refusals import Refusal


@pytest.mark.parametrize(
    ("words", "is_final"),
    [
        ("Socket timed out on send/recv operation", False),
        ("Slurm backup controller in standby mode", False),
        ("Unable to create job record, try again", False),
        ("AssocMaxSubmitJobLimit", False),
        ("Invalid account or account/partition combination specified", True),
    ],
)
def test_only_a_refusal_that_will_not_pass_is_final(words, is_final):
    assert Refusal(f"sbatch: error: Batch job submission failed: {words}").is_final == is_final


def test_a_job_that_left_the_queue_unseen_is_judged_by_its_outputs(tmp_path):
    (tmp_path / "made").touch()
    outputs = {"1": [str(tmp_path / "made")], "2": [str(tmp_path / "absent")]}
    doubtful = DoubtfulJobs()
    assert doubtful.resolve({}, outputs) == {"1": "PENDING", "2": "PENDING"}
    assert doubtful.resolve({}, outputs) == {"1": "COMPLETED", "2": "FAILED"}


def test_a_job_on_its_way_back_into_the_queue_is_waited_for():
    doubtful = DoubtfulJobs()
    for state in ("NODE_FAIL", "PENDING", "PREEMPTED", "PENDING"):
        assert doubtful.resolve({"1": state}, {"1": ["absent"]}) == {"1": "PENDING"}
