"""Follow and check a run of the `sweep` fixture."""

from project import wait_for

SLURM = "--profile", "slurm"


def assert_stored_once(project, count=600):
    keys = [record["key"] for record in project.records()]
    assert len(keys) == len(set(keys)) == count
    assert [row["n"] for row in project.table()] == [str(count)]


def at_work(project, jobs=1):
    """Wait until the jobs have stored something, and return the first one's id."""
    wait_for(lambda: sum(path.stat().st_size > 0 for path in project.segments()) >= jobs)
    wait_for(lambda: len(project.records()) > jobs)  # By then a job has counted its first one.
    return project.jobs_seen()[0]["SLURM_JOB_ID"]
