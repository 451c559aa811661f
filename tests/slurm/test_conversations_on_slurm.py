"""Conversations in Slurm jobs, with a real model and a user's environment."""

import pytest

from project import wait_for
from slurm.runs import SLURM
from tool_model import SAFE, add_safe, turns

pytestmark = [pytest.mark.slow, pytest.mark.reference]

PAUSING = """
import pathlib, time

class Pausing(Safe):
    steps = 0

    def step(self, message):
        self.steps += 1
        while self.steps == 2 and pathlib.Path("pause").exists():
            pathlib.Path(self.code + ".paused").touch()
            time.sleep(0.05)
        return super().step(message)
"""


def test_jobs_that_are_ended_in_mid_step_fail_no_sample_and_repeat_no_turn(sweep, cluster):
    sweep.config |= {"models": {}, "tasks": {}, "shards": {"count": 2}}
    add_safe(sweep, engine="transformers", options={"device": "cpu"})
    (sweep / "safe.py").write_text(SAFE + PAUSING)
    sweep.config["tasks"]["safe"]["environment"] = {"name": "safe.py:Pausing", "timeout_s": 300}
    (sweep / "pause").touch()
    with sweep.running(*SLURM) as driver:
        wait_for(lambda: len(list(sweep.folder.glob("*.paused"))) == 4)
        for job in cluster.jobs("--states=RUNNING"):
            cluster.ask("scontrol", "requeue", job)
        wait_for(lambda: not cluster.jobs("--states=RUNNING,COMPLETING"))
        assert len(turns(sweep)) == 4 * 2
        (sweep / "pause").unlink()
        sweep.finish(driver)
    assert sweep.value("m", "safe") == 1
    assert len(turns(sweep)) == len(set(turns(sweep))) == 4 * 3

    before = len(sweep.table("usage.csv"))
    sweep.config["tasks"]["safe"]["environment"]["revision"] = "2"
    sweep.run(*SLURM)
    assert (sweep.value("m", "safe"), len(turns(sweep))) == (1, 4 * 3)
    assert [row["device"] for row in sweep.table("usage.csv")[before:]] == ["", ""]
