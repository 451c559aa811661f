"""The lock, and the export that rebuilds the tables without the models."""

import shutil

import pytest
import yaml

from archives import unpack_archive
from loopback_hub import LoopbackHub, dataset_files, folder_files
from project import CHECKOUT, Project, sums

pytestmark = pytest.mark.slow
REPRODUCED = "This run reproduces its lock"


def tables(project):
    files = [*(project / "results/tables").iterdir(), *(project / "results").glob("[sc]*.csv")]
    return {file.name: file.read_text() for file in files}


def rebuilt(folder, tiny):
    reviewer = Project(folder, tiny)
    reviewer.config = None
    reviewer.env |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "no-cache")}
    return reviewer, reviewer.call([reviewer.python, "-m", "snakemake", "--cores", "2"])


def from_lock(project, fails=False):
    return project.run("--configfile", "results/lock.yaml", fails=fails)


def test_an_export_rebuilds_identical_tables_with_no_model(done, tiny, tmp_path):
    done.config["models"]["run"] = {"path": "run/step-*", "base": "a", "engine": "transformers"}
    shutil.copytree(tiny / "lora1", done / "run/step-1")
    done.add_answers("other", "sums", {f"q{n}": f"It is {n}" for n in range(12)})
    (done / "own.py").write_text("def long(response, target, row):\n    return len(response) > 7\n")
    done.config["tasks"]["sums"]["scorer"] = ["number", "own.py:long"]
    done.config["report"]["labels"] = {"run": "Tuned"}
    with LoopbackHub(tmp_path / "hub") as hub:
        done.env |= hub.env
        commit = hub.commit("model", "lab/tiny", folder_files(tiny / "b"))
        data = hub.commit("dataset", "lab/sums", dataset_files({"main": {"test": sums(12)}}))
        done.config["models"]["hub"] = {"path": "lab/tiny", "engine": "transformers"}
        done.config["tasks"]["sums"]["data"] = {"hub": "lab/sums", "name": "main", "split": "test"}
        assert (
            "Run snakemake first"
            in done.evalmake("export", "--configfile", "config.yaml", fails=True).stderr
        )
        done.run()
        done.evalmake("export", str(tmp_path / "paper.tar.gz"), "--configfile", "config.yaml")
    lock = yaml.safe_load((done / "results/lock.yaml").read_text())
    assert (lock["models"]["hub"]["revision"], lock["tasks"]["sums"]["data"]["revision"]) == (
        commit,
        data,
    )
    expected = tables(done)
    shutil.rmtree(done.folder)
    unpack_archive(tmp_path / "paper.tar.gz", tmp_path / "reviewer")
    reviewer, run = rebuilt(tmp_path / "reviewer", tiny)
    assert tables(reviewer) == expected and REPRODUCED in run.stdout
    assert not list(reviewer.folder.rglob("*.safetensors"))


def test_a_run_from_the_lock_reproduces_it_or_names_what_differs(done, tiny):
    done.run()
    expected, lock = tables(done), (done / "results/lock.yaml").read_text()
    assert REPRODUCED in from_lock(done).stdout and tables(done) == expected
    for old, new, said, fails in (
        ("  records: ", "  records: x", "the responses differ", False),
        ("  scores: ", "  scores: x", "scored differently", False),
        ("max_tokens: 8", "max_tokens: 9", "max_tokens", True),
        ("Question:", "Q:", "prompts or seeds", True),
    ):
        (done / "results/lock.yaml").write_text(lock.replace(old, new, 1))
        run = from_lock(done, fails)
        assert said in run.stdout and run.generated == 0
    (done / "results/lock.yaml").write_text(lock)
    shutil.copy(tiny / "b/model.safetensors", done / "models/a")
    assert "differs from the lock: weights" in from_lock(done, fails=True).stdout
    done.write_rows("sums.jsonl", sums(3))
    assert "differs from the lock: data" in from_lock(done, fails=True).output
    assert (done / "results/lock.yaml").read_text() == lock


def test_the_first_releases_store_and_lock_still_give_their_tables(tiny, tmp_path):
    """The fixture is never to be made again. Its keys must stay the keys of its requests."""
    fixture = CHECKOUT / "tests/fixtures/export_1"
    reviewer, run = rebuilt(shutil.copytree(fixture, tmp_path / "old"), tiny)
    assert REPRODUCED in run.stdout
    expected = (fixture / "summary.csv").read_text().splitlines()
    assert (reviewer / "results/summary.csv").read_text().splitlines() == expected


@pytest.mark.parametrize("code", ["evalmake/tasks/bbh_rows.py", "bbh_rows.py"])
def test_the_first_releases_project_runs_its_lock_with_a_built_ins_code(code, tiny, tmp_path):
    old = Project(shutil.copytree(CHECKOUT / "tests/fixtures/project_1", tmp_path / "old"), tiny)
    (old / "bbh_rows.txt").rename(old / "bbh_rows.py")  # The suffix keeps formatters from it.
    lock = (old / "lock.yaml").read_text()
    assert "evalmake/tasks/bbh_rows.py" in lock
    (old / "lock.yaml").write_text(lock.replace("evalmake/tasks/bbh_rows.py", code))
    old.config, old.env["CUDA_VISIBLE_DEVICES"] = None, "0"
    profile = "--profile", "profiles/local-gpu"
    run = old.call([old.python, "-m", "snakemake", *profile, "--configfile", "lock.yaml"])
    assert REPRODUCED in run.stdout and old.value("m", "bbh") == 0.5
