from evalmake.cluster.oversight import DoubtfulJobs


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
