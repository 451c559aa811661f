"""A training run that is watched, and whose checkpoints are deleted as it goes."""

import json
import shlex
import shutil
import subprocess

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import evalmake
from doc_examples import blocks
from project import Project, kill_group, sums, sums_task, wait_for
from training import PAGE, STEPS, train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("trained"), tiny)
    assert train(project, "gpus=[]").generated == 4 * 4
    return project


def test_the_curve_has_every_step_in_the_report_and_in_tensorboard(trained):
    left = sorted(path.name for path in (trained / "runs/sft").iterdir())
    assert left == ["checkpoint-30", "checkpoint-40"]
    rows = trained.table()
    assert [(row["model"], row["deleted"]) for row in rows] == list(zip(STEPS, "1100", strict=True))
    page = (trained / "results/report.html").read_text()
    assert "sft@checkpoint-10, sft@checkpoint-20: deleted." in page
    board = EventAccumulator(str(trained / "results/tensorboard/sft")).Reload()
    points = sorted((point.step, point.value) for point in board.Scalars("dev/accuracy"))
    assert points == [(10 * at, float(row["value"])) for at, row in enumerate(rows, 1)]
    assert "FAILED" not in (trained / "results/logs/watch/snakemake.log").read_text()
    assert "out of date" not in trained.evalmake("status").stdout


def test_a_deleted_checkpoint_is_scored_again_and_unavailable_for_more(trained, tmp_path):
    project = trained.copy(tmp_path / "moved")
    answers = project.responses(STEPS[0], "dev")
    shutil.rmtree(project / "results")
    shutil.rmtree(project / "runs")
    tasks = {"dev": {"limit": 3, "scorer": "text"}, "new": sums_task()}
    config = {"models": {"sft": {"path": "runs/sft/checkpoint-*", "select": "new"}}, "tasks": tasks}
    config["report"] = {"figures": False}
    (project / "config/config.yaml").write_text(yaml.safe_dump(config))
    outcome = project.evalmake("run")
    assert outcome.generated == 0 and "Error" not in outcome.output
    assert f"{', '.join(STEPS)}: unavailable on new" in outcome.stdout
    assert [(row["model"], row["n"]) for row in project.table()] == [(s, "3") for s in STEPS]
    assert project.responses(STEPS[0], "dev").items() < answers.items()
    assert (project / "results/tables/results.md").read_text().count("unavailable") >= 4
    locked = yaml.safe_load((project / "results/lock.yaml").read_text())["models"][STEPS[0]]
    assert (locked["path"], locked["tasks"]) == ("runs/sft/checkpoint-10", ["dev"])
    assert "select" not in locked
    assert "12 records" in project.evalmake("export").stdout


def test_python_has_a_deleted_checkpoints_answers_and_no_others(trained, monkeypatch):
    monkeypatch.chdir(trained.folder)
    with evalmake.Model(STEPS[0], max_tokens=2) as model:
        (hit,) = model.generate([f"Question: {sums(1)[0]['question']}\nAnswer:"])
        assert hit.text == trained.responses(STEPS[0], "dev")["q0", 0]
        with pytest.raises(evalmake.EvalmakeError, match="the checkpoint was deleted"):
            model.generate(["Something new"])
    with pytest.raises(evalmake.EvalmakeError, match="Did you mean 'sft@checkpoint-"):
        evalmake.Model("sft@checkpoint-50")


def test_watching_checkpoints_that_are_deleted_in_and_before_their_turn(project):
    def save(step, source):
        shutil.copytree(project.tiny / source, project / "new", copy_function=shutil.copy)
        (project / "new").rename(project / f"runs/sft/checkpoint-{step}")

    (project / "runs/sft").mkdir(parents=True)
    project.write_rows("sums.jsonl", sums(4))
    project.config |= {"models": {"sft": "runs/sft/checkpoint-*"}, "tasks": {"sums": sums_task()}}
    project.allow_faults()
    project.save()
    (project / "gate").touch()
    words = shlex.split(blocks(PAGE, "sh")[0].splitlines()[0])
    words += ["--hold=0", "--every=0.2", "--configfile", "config.yaml"]
    log = project / "watch.log"
    with log.open("wb") as file:
        watcher = subprocess.Popen(
            [project.python, "-m", *words],
            cwd=project.folder,
            env=project.env,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        wait_for(lambda: "waiting for checkpoints" in log.read_text())
        save(10, "a")
        wait_for((project / "at_gate").exists)
        save(20, "b")
        wait_for((project / ".evalmake/checkpoints/runs/sft/checkpoint-20.seen").exists)
        for step in (10, 20):
            shutil.rmtree(project / f"runs/sft/checkpoint-{step}")
        save(30, "c")
        (project / "gate").unlink()
        (project / "runs/sft/done").touch()
        assert watcher.wait(400) == 0, log.read_text()
    finally:
        kill_group(watcher)
    assert log.read_text().count("that run is done") == 2
    assert [row["model"] for row in project.table()] == ["sft@checkpoint-30"]
    page = (project / "results/report.html").read_text()
    assert "sft@checkpoint-10: unavailable on sums" in page
    assert "sft@checkpoint-20: deleted before being evaluated" in page
    assert json.loads(project.evalmake("status", "--json").stdout)["outdated"] is False
