"""After each fault, the next run gives what an undisturbed one gave, and loses no record."""

import random
import shutil
import stat
import time

import pytest

from project import Project, sums, sums_task, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]
REQUESTS = 240


def new_project(folder, tiny):
    project = Project(folder, tiny)
    project.allow_faults()
    project.write_rows("sums.jsonl", sums(REQUESTS // 2))
    project.add_model("a")
    project.config["deterministic"] = True
    sampling = {"max_tokens": 6, "temperature": 1.0, "n": 2}
    project.config["tasks"]["sums"] = sums_task(sampling=sampling)
    return project


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, tiny):
    project = new_project(tmp_path_factory.mktemp("undisturbed"), tiny)
    assert project.run().generated == REQUESTS
    return project


@pytest.fixture
def fresh(tmp_path, tiny):
    return new_project(tmp_path / "fresh", tiny)


def assert_same(project, undisturbed):
    assert project.samples("a", "sums") == undisturbed.samples("a", "sums")
    assert project.table() == undisturbed.table()


def test_kill_9_at_twenty_moments(fresh, undisturbed):
    """A third of the moments fall while records are written, and the rest before or after."""
    moments, kept = random.Random(0), []
    (fresh / "slow").touch()
    for number in range(20):
        if number == 15:
            (fresh / "slow").unlink()
        had = len(kept)
        with fresh.running("--forceall") as driver:
            if number < 15 and number % 2:
                wait_for(lambda had=had: len(fresh.records()) > had or driver.poll() is not None)
                time.sleep(moments.uniform(0, 1))
            else:
                time.sleep(moments.uniform(0.5, 8))
            assert driver.poll() in (None, 0), (fresh / "running.log").read_text()
        stored = fresh.records()
        assert all(record in stored for record in kept)
        kept = stored
    fresh.run()
    assert len(fresh.records()) == REQUESTS and len(fresh.segments()) > 7
    assert_same(fresh, undisturbed)


def test_a_torn_record_a_flipped_byte_and_a_deleted_store(undisturbed, tmp_path):
    project = undisturbed.copy(tmp_path / "copy")
    (segment,) = project.segments()
    segment.write_bytes(segment.read_bytes()[:-20])
    assert project.run().generated == 1
    assert_same(project, undisturbed)
    data = bytearray(segment.read_bytes())
    data[data.index(b'"tokens":[', len(data) // 2) + len(b'"tokens":[')] ^= 1
    segment.write_bytes(data)
    again = project.run()
    assert again.generated == 1 and "1 damaged line" in again.stderr
    assert_same(project, undisturbed)
    shutil.rmtree(project / ".evalmake/store")
    assert project.run().generated == REQUESTS
    assert_same(project, undisturbed)


def test_a_full_disk(fresh, undisturbed):
    (fresh / "disk_bytes").write_text("20000")
    failed = fresh.run(fails=True)
    assert "No space left on device" in failed.output and "Traceback" not in failed.output
    assert 0 < failed.generated < REQUESTS
    (fresh / "disk_bytes").unlink()
    assert fresh.run().generated == REQUESTS - failed.generated
    assert_same(fresh, undisturbed)


def test_two_runs_at_once_on_a_store_that_a_group_shares(fresh, undisturbed, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o2775)
    fresh.config["store"] = str(shared / "store")
    (fresh / "hold").touch()
    other = fresh.copy(tmp_path / "other")
    with fresh.running(umask=0o002) as first, other.running(umask=0o002) as second:
        wait_for(lambda: sum(path.stat().st_size > 0 for path in fresh.segments()) == 2)
        (fresh / "hold").unlink()
        (other / "hold").unlink()
        fresh.finish(first)
        other.finish(second)
    assert_same(fresh, undisturbed)
    assert_same(other, undisturbed)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in shared.rglob("*")}
    assert modes == {(True, 0o2775), (False, 0o664)}
