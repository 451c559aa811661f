"""The `Trainer` callback with `submit`: the watcher is a job, and so is each run's generation."""

import pytest

from training import STEPS, train

pytestmark = pytest.mark.slow


def test_a_watched_training_run(project, cluster, site):
    project.env["PATH"] = f"{cluster.bin}:{project.env['PATH']}"
    project.env["SLURM_CONF"] = str(cluster.folder / "slurm.conf")
    assert train(project, 'submit=["--partition=cpu", "--mem=2G", "--every=1"]').generated == 4 * 4
    assert [row["model"] for row in project.table()] == STEPS
    assert len(cluster.jobs("--states=all", "--name=evalmake-driver", "--partition=cpu")) == 1
    assert {row["job_id"] for row in project.table("usage.csv")} == {
        job["JobId"] for job in cluster.submitted()
    }
    assert not list(project.folder.glob("runs/sft/_held-*"))
