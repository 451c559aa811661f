"""A user's scorers and transforms, and the files that those import."""

import os
import shutil
import signal

import psutil
import pytest
import yaml

from project import Project, sums, sums_task, wait_for

pytestmark = pytest.mark.slow
# It waits at its first call for as long as the file `pause` names the response.
SCORER = """
import os, pathlib, time
import limits

def long(response, target, row):
    from rules.words import count
    pause = pathlib.Path("pause")
    while pause.exists() and pause.read_text() == response:
        pathlib.Path("paused").write_text(str(os.getpid()))
        time.sleep(0.05)
    return count(response) > limits.LEAST
"""


@pytest.fixture
def scored(project):
    """Two models that each answer with two words, scored by `own.py:long`."""
    project.write_rows("sums.jsonl", sums(1))
    project.config["tasks"]["sums"] = sums_task(scorer="own.py:long")
    project.add_answers("a", "sums", {"q0": "first answer"})
    project.add_answers("b", "sums", {"q0": "second answer"})
    write(project, {"own.py": SCORER, "limits.py": "LEAST = 1", "rules/__init__.py": ""})
    write(project, {"rules/words.py": "def count(text):\n    return len(text.split())"})
    return project


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)


def values(project):
    return [float(row["value"]) for row in project.table() if row["metric"].endswith("accuracy")]


def test_editing_a_file_that_a_scorer_or_a_transform_imports_scores_again(scored):
    scored.write_rows("sums.jsonl", sums(2))
    scored.config["tasks"]["sums"]["transform"] = "rows.py:kept"
    write(scored, {"rows.py": "from ids import KEPT\ndef kept(r): return [r] * (r['id'] in KEPT)"})
    write(scored, {"ids.py": "KEPT = ['q0']"})
    scored.run()
    assert values(scored) == [1, 1]

    before = (scored / "limits.py").stat()  # The same size and time fool Python's own cache.
    write(scored, {"limits.py": "LEAST = 2"})
    os.utime(scored / "limits.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    scored.run()
    assert values(scored) == [0, 0]

    write(scored, {"rules/words.py": "count = len"})
    scored.run()
    assert values(scored) == [1, 1]

    write(scored, {"ids.py": "KEPT = ['q1']"})
    scored.plan()  # It prepares the items, and the later steps must still notice.
    assert "lacks 1 of the task's 1 ids: q1" in scored.run(fails=True).stdout


@pytest.mark.parametrize("edited", ["own.py", "limits.py"])
def test_code_that_is_edited_in_mid_run_never_scores_two_models_differently(scored, edited):
    write(scored, {"pause": "first answer"})
    with scored.running("--cores", "1") as driver:
        wait_for(lambda: (scored / "paused").exists() or driver.poll() is not None)
        write(scored, {edited: SCORER.replace(">", "<") if edited == "own.py" else "LEAST = 2"})
        (scored / "pause").unlink()
        assert driver.wait(300) != 0
    assert len(set(values(scored))) == 1 and edited in scored.status()["problem"]
    scored.run()
    assert values(scored) == [0, 0]


def test_the_lock_and_an_export_have_all_the_code(scored, tiny, tmp_path):
    """Two folders each have an `own.py` and a `limits.py`, and one module is on PYTHONPATH."""
    other = "from lab import LEAST as MORE\n" + SCORER.replace(
        "limits.LEAST", "limits.LEAST + MORE"
    )
    write(scored, {"other/own.py": other, "other/limits.py": "LEAST = 2"})
    shutil.copytree(scored / "rules", scored / "other/rules")
    write(scored, {"../lab/lab.py": "LEAST = 0"})
    scored.env["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'lab'}"
    second = {"name": "other/own.py:long", "label": "other"}
    scored.config["tasks"]["sums"]["scorer"] = ["own.py:long", second]
    scored.run()
    assert values(scored) == [1, 0, 1, 0]
    locked = yaml.safe_load((scored / "results/lock.yaml").read_text())["lock"]["tasks"]["sums"]
    assert {"scorer.0:limits", "scorer.0:rules.words", "scorer.1:lab"} <= locked.keys()

    scored.evalmake("export", str(tmp_path / "export"), "--configfile", "config.yaml")
    reviewer = Project(tmp_path / "export", tiny)
    reviewer.config = None
    rebuilt = reviewer.call([reviewer.python, "-m", "snakemake", "--cores", "2"])
    assert values(reviewer) == [1, 0, 1, 0] and "reproduces its lock" in rebuilt.stdout

    write(scored, {"limits.py": "LEAST = 5"})
    said = scored.run("--configfile", "results/lock.yaml").stdout
    assert "DIFFERS" in said and "`scorer.0:limits` has changed" in said


def test_a_killed_drivers_score_job_overwrites_nothing_of_the_next_run(scored):
    write(scored, {"pause": "first answer"})
    with scored.running() as driver:
        orphan = int(
            wait_for(lambda: (scored / "paused").exists() and (scored / "paused").read_text())
        )
        os.kill(driver.pid, signal.SIGKILL)
        driver.wait()
        scored.add_answers("a", "sums", {"q0": "short"})
        scored.run()
        (scored / "pause").unlink()
        wait_for(lambda: not is_running(orphan))
    assert [row["response"] for row in scored.samples("a", "sums")] == ["short"]
    assert "Nothing to be done" in scored.run().output


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_scorer_that_crashes_fails_only_its_own_cell(scored):
    crash = (
        "import os\ndef long(response, target, row):\n    return 'first' in response and os.abort()"
    )
    write(scored, {"own.py": crash})
    failed = scored.run("--cores", "1", fails=True)
    assert {row["model"] for row in scored.table()} == {"b"}
    assert "a on sums: its process died: Aborted" in failed.stdout


def test_a_program_that_a_scorer_writes_and_imports_is_not_the_users_code(scored):
    scorer = """
import importlib, pathlib, sys, tempfile

def long(response, target, row):
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "program.py").write_text(f"WORDS = {response.split()}")
        sys.path.append(folder)
        return len(importlib.import_module("program").WORDS) > 1
"""
    write(scored, {"own.py": scorer})
    scored.run()
    assert values(scored) == [1, 1]
