"""Each point reaches a real tracker once, whatever the order, and a tracker may be down."""

import socket
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from evalmake.config.trackers import Tracker
from evalmake.stages.track.run import send_summary, summary_points
from evalmake.stages.track.spec import TrackSpec
from evalmake.trackers.curves import Curves
from evalmake.trackers.delivery import deliver
from tracked import in_mlflow, in_tensorboard, in_wandb

TAG = "mbpp+/pass@4"
# A first point; the same; an earlier and a later step; one of them not scored; a changed score.
RUNS = [{20: 0.2}, {20: 0.2}, {10: 0.1, 20: 0.2, 30: 0.3}, {10: 0.1, 30: 0.3}, {10: 0.1, 20: 0.5}]
BEFORE, AFTER = [(10, 0.1), (20, 0.2), (30, 0.3)], [(10, 0.1), (20, 0.5)]


def send_all(send, tracker, runs):
    for points in runs:
        send(tracker, [Curves("sft", {TAG: points})])


def test_tensorboard(here):
    from evalmake.trackers.tensorboard import send

    tracker, trainers = Tracker(name="tensorboard", folder="logs"), here / "logs/sft"
    trainers.mkdir(parents=True)
    (trainers / "events.out.tfevents.1.node").touch()
    send_all(send, tracker, RUNS[:3])
    files = set(trainers.iterdir())
    send_all(send, tracker, RUNS[2:4])
    assert set(trainers.iterdir()) == files and len(files) == 2
    assert in_tensorboard(trainers) == {TAG: BEFORE}
    send_all(send, tracker, RUNS[4:])
    assert in_tensorboard(trainers) == {TAG: AFTER}


@pytest.mark.slow
def test_mlflow(here):
    from evalmake.trackers.mlflow import send

    tracker = Tracker(name="mlflow", uri=f"sqlite:///{here}/runs.db", experiment="e")
    send_all(send, tracker, [*RUNS, RUNS[-1]])
    key = "mbpp_2b_/pass_at_4"
    expected = [("sft", True, {key: BEFORE}), ("sft", False, {key: AFTER})]
    assert in_mlflow(tracker.uri, "e") == expected


@pytest.mark.slow
def test_wandb(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_RUN_ID", "of-the-training")
    runs = [Curves("sft", {TAG: points}) for points in RUNS]
    for some in (runs[:1], runs[1:]):
        assert deliver(Tracker(name="wandb"), some) is None
    first, second = in_wandb(here / "wandb")
    assert [(row["training_step"], row[TAG]) for row in first] == [(20, 0.2), (10, 0.1), (30, 0.3)]
    assert [row["_step"] for row in first] == [0, 1, 2]
    assert [(row["training_step"], row[TAG]) for row in second] == AFTER


@pytest.mark.slow
def test_a_tracker_that_never_answers_is_given_up_on(here):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        problem = deliver(Tracker(name="mlflow", uri=uri, timeout_s=4), [Curves("m", {})])
    assert problem == "it did not finish within `timeout_s: 4`"


def write_summary(folder, *rows):
    folder.mkdir(exist_ok=True)
    (folder / "summary.csv").write_text(
        "\n".join(["model,task,metric,value,ci_low,ci_high", *rows])
    )
    return folder / "summary.csv"


def test_steps_come_from_names_and_unknown_values_are_not_sent(here):
    rows = "base,t,m,1,,inf", "s@a-step-5,t,m,2,1,3", "s@a-step-05,t,m,4,,", "s@final,t,m,,,"
    assert summary_points(write_summary(here, *rows)) == {
        "base": {"t/m": {0: 1}},
        "s@a": {"t/m": {5: 2}, "t/m.ci_low": {5: 1}, "t/m.ci_high": {5: 3}},
        "s@a-step-05": {"t/m": {5: 4}},
    }
    chosen = write_summary(here, "s@selected,t,m,1,,", "s@last,t,m,1,,", "real@last,t,m,1,,")
    assert list(summary_points(chosen, ["real@last"])) == ["real@last"]
    ended = write_summary(here, "s@step-5,t,m,1,,", "s@final,t,m,2,,")
    assert summary_points(ended, steps={"s@final": ("s", 8)}) == {"s": {"t/m": {5: 1, 8: 2}}}


@pytest.mark.slow
def test_another_results_folder_has_runs_of_its_own(here):
    spec = TrackSpec([Tracker(name="tensorboard", folder="logs")], None, sys.executable)
    for folder, value in (("results", 0.5), ("trial", 1)):
        write_summary(Path(folder), f"m,t,accuracy,{value},,")
        assert send_summary(spec, Path(folder)) is None
    assert in_tensorboard("logs/m") == {"t/accuracy": [(0, 0.5)]}
    assert in_tensorboard("logs/m (trial)") == {"t/accuracy": [(0, 1)]}


def test_an_option_of_another_tracker_is_refused():
    with pytest.raises(
        ValidationError, match=r"mlflow has no such option\. It has: uri, experiment"
    ):
        Tracker(name="mlflow", project="p")
