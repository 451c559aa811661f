"""What a run does and prints, how it can be aimed, and what it leaves of earlier runs."""

import json
import shutil
import subprocess
import sys

import pytest

from project import CHECKOUT, sums, sums_task, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def answered(project):
    """Two models with answers made elsewhere, so that a run is quick."""
    project.write_rows("sums.jsonl", sums(2))
    project.config["tasks"]["sums"] = sums_task(export="messages")
    for name in "ab":
        project.add_answers(name, "sums", {"q0": "0", "q1": name})
    return project


def test_adding_a_checkpoint_or_a_task_does_only_its_own_cells(done, tiny):
    done.run()
    done.config["tasks"]["more"] = sums_task(limit=2)
    summing_up = {"plan": 1, "report": 1, "lock": 1}
    cell = {"render": 1, "collect": 1, "score": 1}
    assert done.run().redone == {"prepare": 1} | cell | summing_up
    done.add_model("twin")
    assert done.run().redone == {"fingerprint": 1} | dict.fromkeys(cell, 2) | summing_up


def test_many_cells_take_few_jobs_and_few_lines(project):
    project.write_rows("sums.jsonl", sums(3))
    project.config["tasks"] = {f"t{n}": sums_task() for n in range(10)}
    for number in range(40):
        project.write_rows(f"{number}.jsonl", [{"id": f"q{n}", "response": "?"} for n in range(3)])
        project.config["models"][f"m{number}"] = {"responses": f"{number}.jsonl"}
    run = project.run("--cores", "64")
    assert len(project.table()) == 400 and run.jobs.total() < 30
    assert len(run.output.splitlines()) < 200


def test_files_and_rules_can_be_targets_and_can_be_forced(answered):
    samples = "results/samples/b/sums.parquet"
    answered.run("--", samples)
    assert (
        len(answered.samples("b", "sums")) == 2 and not (answered / "results/summary.csv").exists()
    )
    assert "Nothing to be done" in answered.run("--", samples).output
    answered.add_answers("b", "sums", {"q0": "0", "q1": "8"})
    answered.run("--", samples)
    assert [row["score"] for row in answered.samples("b", "sums")] == [1, 1]
    assert answered.run("--", "results/summary.csv").redone["score"] == 1
    answered.run("--", "lock", "plan")
    assert (answered / "results/lock.yaml").exists()
    assert answered.run("--forcerun", "score").redone == {
        "score": 2,
        "dataset": 2,
        "report": 1,
        "lock": 1,
    }
    assert answered.run("--force", "results/summary.csv").redone == {"report": 1}
    assert (
        "Did you mean 'b/sums'"
        in answered.run("--", samples.replace("/b/", "/bb/"), fails=True).output
    )


def test_a_rule_and_a_file_can_be_targets_together(answered):
    """The rule has Snakemake list the jobs' folder before the file's jobs have their orders."""
    answered.run("--", "preview", "results/summary.csv")
    assert answered.value("a", "sums") == 0.5


def test_a_dry_run_changes_no_result_and_says_how_to_see_what_would_be_generated(done):
    done.config["salt"] = "again"
    dry = done.run("--dry-run")
    assert "`evalmake plan` says what would be generated" in dry.stderr and "render" in dry.stdout
    assert not dry.redone and done.table()
    assert "in a good condition" in done.run("--lint").output


def test_a_dropped_models_files_go_even_if_its_receipts_are_gone(answered):
    answered.run()
    shutil.rmtree(answered / "results/work")
    del answered.config["models"]["b"]
    answered.run()
    for folder in ("samples", "datasets"):
        assert [path.name for path in (answered / "results" / folder).iterdir()] == ["a"]


def test_status_does_not_call_the_old_results_finished_after_a_full_disk(answered):
    answered.run()
    assert "Run finished" in answered.evalmake("status").stdout
    answered.add_answers("b", "sums", {"q0": "1", "q1": "1"})
    assert (
        answered.status()["outdated"] and "Run finished" not in answered.evalmake("status").stdout
    )

    answered.allow_faults()
    (answered / "disk_full").touch()
    failed = answered.run(fails=True)
    assert "No space left on device" in failed.stderr and "Traceback" not in failed.output
    (answered / "disk_full").unlink()
    assert answered.status()["state"] == "failed"
    assert not (answered / "results/summary.csv").exists()
    answered.run()
    assert (answered.status()["state"], answered.status()["outdated"]) == ("finished", False)


def test_a_second_driver_is_refused_even_after_a_step_of_the_clock(done):
    done.allow_faults()
    done.config["salt"] = "again"
    (done / "gate").touch()
    with done.running() as driver:
        wait_for((done / "at_gate").exists)
        (file,) = (done / ".evalmake/drivers").iterdir()
        noted = json.loads(file.read_text())
        file.write_text(json.dumps(noted | {"started": noted["started"] - 5}))
        second = subprocess.run(
            done.command(), cwd=done.folder, env=done.env, capture_output=True, timeout=120
        )
        assert second.returncode and b"lock is lifted" not in second.stderr
        assert (
            "a run is going on"
            in done.evalmake("plan", "--configfile", "config.yaml", fails=True).stderr
        )
        (done / "gate").unlink()
        done.finish(driver)


def test_skipped_checkpoints_and_links_are_not_counted_as_seeds(done, tiny):
    for name, source in (("seed-1", "a"), ("seed-2", "b"), ("seed-3", "c")):
        shutil.copytree(tiny / source, done / "runs" / name)
    (done / "runs/seed-3/model.safetensors").write_bytes(b"torn")
    (done / "runs/latest").symlink_to("seed-2")
    (done / "runs/gone").symlink_to("seed-9")
    done.config["models"] = {"r": {"path": "runs/*", "group": "g", "engine": "transformers"}}
    done.run()
    for name in ("report.txt", "report.html"):
        said = (done / "results" / name).read_text()
        assert "identical weights" in said
        assert "r@seed-3 is skipped" in said and "r@gone is skipped" in said
    assert "g (2 seeds)" in (done / "results/tables/results.md").read_text()


def test_editing_any_module_that_a_stage_imports_redoes_it(answered, tmp_path):
    copy = tmp_path / "evalmake"
    for folder in ("workflow", "profiles", "envs"):
        shutil.copytree(CHECKOUT / folder, copy / folder)
    shutil.copy(CHECKOUT / "Snakefile", copy)
    answered.env["PYTHONPATH"] = str(copy / "workflow")
    command = [sys.executable, "-m", "snakemake", "-s", copy / "Snakefile", "--cores", "2"]
    command += ["--configfile", "config.yaml"]
    answered.save()
    answered.call(command)
    for name in ("token_logprobs.py", "user_code.py", "tables.py"):
        module = min((copy / "workflow").rglob(name), key=lambda path: len(path.parts))
        module.write_text(module.read_text() + "# edited\n")
        assert answered.call(command).redone["score"] == 2, name
    shutil.rmtree(next((copy / "workflow").rglob("ifeval")))
    assert "ifeval" in answered.call(command, fails=True).stderr
