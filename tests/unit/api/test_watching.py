"""When a watcher starts a run, and when it stops. A shell command stands in for Snakemake."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import evalmake
from checkpoints import PATTERN, save
from evalmake.api.launch import prepare
from evalmake.api.selection import Selection
from evalmake.api.unscored import first_unscored
from evalmake.api.watching import Until, Watcher
from in_process import Answered
from project import sums_task

AT_ONCE = Until(idle_min=0)


@pytest.fixture(autouse=True)
def config(here):
    Path("config").mkdir()
    Path("sums.jsonl").touch()
    values = {"models": {"sft": PATTERN, "base": "lab/base"}, "tasks": {"sums": sums_task()}}
    Path("config/config.yaml").write_text(yaml.safe_dump(values))


def watch(script, until, most_held=0, models=()):
    """Return the exit status, and the number of runs."""
    command = ["sh", "-c", f"echo >>ran; {script}"]
    code = Watcher(prepare(Selection(models=models)), command, until, 0.01, most_held).run()
    return code, len(Path("ran").read_text())


def test_a_failed_run_does_not_end_it_and_its_status_is_the_last_runs():
    save(20, log=[1])
    Path("runs/checkpoint-20").rename("next")
    save(10, log=[1])
    script = "if [ -d next ]; then mv next runs/checkpoint-20; exit 1; fi; touch done"
    assert watch(script, Until(file=Path("done"))) == (0, 2)


def test_an_edit_of_the_config_starts_a_run():
    save(10, log=[1])
    script = "if grep -q seed config/*; then touch done; else echo seed: 3 >>config/config.yaml; fi"
    assert watch(script, Until(file=Path("done"))) == (0, 2)


def test_it_evaluates_what_an_ended_process_left_and_holds_what_failed(capsys):
    save(10)
    with subprocess.Popen(["true"]) as trainer:
        pass
    assert watch("exit 3", Until(process=trainer.pid), most_held=1) == (3, 1)
    assert Path("runs/_held-checkpoint-10").is_dir() and "still held" in capsys.readouterr().err


def test_nothing_to_watch():
    with pytest.raises(evalmake.EvalmakeError, match="no checkpoint came in runs/checkpoint"):
        watch("true", AT_ONCE)
    with pytest.raises(evalmake.EvalmakeError, match="no model is a sweep"):
        watch("true", AT_ONCE, models=["base"])


@pytest.mark.slow
def test_a_sweep_that_is_yet_to_be_trained_is_no_failure_of_another(here):
    run = Answered(Path.cwd())
    run.add_task("t", range(2))
    run.answer("base", "t", [1, 0])
    run.config["models"] |= {"low": "low/checkpoint-*", "high": "high/checkpoint-*"}
    run.report()
    launch = prepare(Selection([Path("config.yaml")]))
    assert first_unscored(launch, "elsewhere/checkpoint-*") is None
    assert first_unscored(launch, "low/checkpoint-*").startswith("low on t: ")
    run.answer("base", "t", [1])
    run.report()
    assert first_unscored(launch, "elsewhere/checkpoint-*").startswith("base on t: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "strategy", "device", "said"),
    [
        ({}, "no", "cpu", "save_strategy"),
        ({}, "steps", "cuda", "memory of the GPUs that train"),
        ({"gpus": 7}, "steps", "cuda", "take lists"),
        ({"tasks": "gsm8"}, "steps", "cpu", "gsm8k"),
    ],
)
def test_the_callback_refuses_a_mistake_before_the_first_step(given, strategy, device, said):
    device = SimpleNamespace(type=device)
    args = SimpleNamespace(save_strategy=strategy, device=device, output_dir="runs")
    state = SimpleNamespace(is_world_process_zero=True)
    with pytest.raises(evalmake.EvalmakeError, match=said):
        evalmake.EvaluateCheckpoints(**given).on_train_begin(args, state, None)
