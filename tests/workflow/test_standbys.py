"""Jobs are done by processes that have imported their stages ahead, or else do that themselves."""

import json
import os
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest

from evalmake.pipeline.code_hash import code_hash
from evalmake.pipeline.orders import Duty, Order
from evalmake.pipeline.standby.job import hand_to_standby
from evalmake.pipeline.standby.launch import start_standbys
from evalmake.stages.lock.spec import LOCK
from evalmake.stages.receipts import to_json
from evalmake.stages.workspace import Capacity
from kept_engines import processes_in
from project import sums, sums_task, wait_for

pytestmark = pytest.mark.slow

SCORER = """
import sys, time
from pathlib import Path

def right(response, target, row):
    Path("command").write_text(" ".join(sys.orig_argv))
    while Path("hold").exists():
        time.sleep(0.05)
    return response == target
"""


@pytest.fixture
def project(project):
    project.write_rows("sums.jsonl", sums(2))
    project.config["tasks"]["sums"] = sums_task(scorer="mine.py:right")
    project.add_answers("a", "sums", {"q0": "0", "q1": "?"})
    (project / "mine.py").write_text(SCORER)
    return project


def test_a_standby_does_the_job_and_ends_with_the_run(project):
    project.run()
    assert "standby.server" in (project / "command").read_text()
    assert project.value("a", "sums", "right") == 0.5
    assert not processes_in(project)


def test_standbys_end_with_a_driver_that_is_killed(project):
    (project / "hold").touch()
    with project.running() as driver:
        wait_for((project / "command").exists)
        driver.kill()
        (project / "hold").unlink()
        wait_for(lambda: not processes_in(project), 60)


def test_a_standby_takes_no_job_once_its_code_is_edited_nor_from_another_user(here, monkeypatch):
    address = f"\0evalmake-test-{secrets.token_hex(8)}"
    order, log, library = Path("order.json"), Path("log"), here / "library.py"
    empty = Order(LOCK.address, code_hash(LOCK.entry_point), [], {}, here, Capacity(), "", address)
    order.write_text(json.dumps(to_json(empty)))
    library.write_text("")
    monkeypatch.setenv("PYTHONPATH", str(here), prepend=os.pathsep)
    assert hand_to_standby(order, log) is None
    with ExitStack() as at_exit:
        start_standbys([Duty(address, LOCK.entry_point, ["library"], None)], at_exit)
        assert hand_to_standby(order, log) == 0
        with monkeypatch.context() as other:
            other.setattr(os, "getuid", lambda: os.geteuid() + 1)
            assert hand_to_standby(order, log) is None
        assert hand_to_standby(order, log) == 0
        library.write_text("# edited\n")
        assert hand_to_standby(order, log) is None
