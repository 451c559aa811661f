"""Which checkpoints a sweep has, while a trainer saves and deletes them."""

import shutil
import time
from pathlib import Path

import pytest

from checkpoints import PATTERN, delete, fingerprint, path_of, save
from evalmake.errors import EvalmakeError
from evalmake.models.sweeps import holding
from evalmake.models.sweeps.arrivals import Sweeps
from evalmake.models.sweeps.checkpoints import checkpoints_of, recorded_step
from evalmake.models.sweeps.memory import note_of, note_seen
from evalmake.system.file_hashes import signature

pytestmark = pytest.mark.usefixtures("here")


def curve(pattern=PATTERN):
    """Return the state of each step, and what the report would note."""
    notes, states = [], {}
    for name, each in checkpoints_of("sft", pattern, notes.append).items():
        state = "held" if each.is_deleted() else "there"
        states[int(name.rpartition("-")[2])] = "deleted" if each.lacks_weights() else state
    return states, "\n".join(notes)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_deleted_checkpoint_keeps_its_place_until_its_note_is_removed(here, is_absolute):
    pattern = str(here / PATTERN) if is_absolute else PATTERN
    for step in (5, 10, 100):
        save(step)
    fingerprint(5, 10)
    delete(5)
    Path(path_of(10), "model.safetensors").unlink()  # Its deletion has only begun.
    states, notes = curve(pattern)
    assert [*states.items()] == [(5, "deleted"), (10, "deleted"), (100, "there")] and not notes
    note_of(path_of(5)).unlink()
    assert 5 not in curve(pattern)[0]


def test_those_deleted_before_their_turn_are_named():
    save(20)
    note_seen(path_of(20), Path(path_of(20)))
    delete(20)
    with pytest.raises(EvalmakeError, match=r"every checkpoint .* deleted before being evaluated"):
        curve()
    save(40, log=[3, 2], save_steps=10)
    states, notes = curve()
    assert states == {40: "there"}
    assert "sft@checkpoint-20: deleted before being evaluated\n" in notes
    assert "sft@checkpoint-10, sft@checkpoint-30: deleted before being evaluated, going" in notes


@pytest.mark.parametrize("was_evaluated", [True, False])
def test_a_checkpoint_without_a_number_keeps_its_step_until_another_takes_its_place(was_evaluated):
    best = path_of("best")
    save(30, log=[1])
    Path(path_of(30)).rename(best)
    note_seen(best, Path(best))
    if was_evaluated:
        fingerprint("best")
    delete("best")
    assert recorded_step(best) == 30
    save(40)
    Path(path_of(40)).rename(best)
    assert recorded_step(best) is None


def test_saving_by_epochs_invents_no_steps():
    for step in (730, 1460):
        save(step, log=[1], save_steps=500)
    assert curve() == ({730: "there", 1460: "there"}, "")


def test_a_checkpoint_that_is_being_saved_over_does_not_get_the_old_scores():
    save(10)
    save(20)
    fingerprint(10, 20)
    Path(path_of(20), "model.safetensors").write_bytes(b"half")
    states, notes = curve()
    assert states == {10: "there"} and "sft@checkpoint-20 is skipped" in notes


@pytest.mark.parametrize(
    ("first_log", "step", "later_log", "is_kept"),
    [
        ([3], 30, [3, 2, 1], True),  # The training goes on.
        ([3], 20, [3, 2.5], True),  # It is resumed from the deleted one.
        ([3], 30, [4, 2, 1], False),
        (None, 30, None, True),
        (None, 5, None, False),
        (None, 20, None, False),
    ],
)
def test_another_training_in_the_same_folder(first_log, step, later_log, is_kept):
    save(10, log=first_log)
    save(20, log=first_log and [*first_log, 2])
    fingerprint(10, 20)
    delete(10)
    save(step, seed=1, log=later_log)
    states, notes = curve()
    assert (10 in states, "trained into again" in notes) == (is_kept, not is_kept)


def test_a_copy_of_the_checkpoints_is_no_new_training():
    for step in (10, 20, 30):
        save(step)
    fingerprint(10, 20, 30)
    delete(20)
    Path("runs").rename("old")
    shutil.copytree("old", "runs", copy_function=shutil.copy)
    assert curve() == ({10: "there", 20: "deleted", 30: "there"}, "")


def test_holding_links_the_weights_of_so_many_and_no_optimizer():
    for step in (10, 20, 30):
        save(step)
        holding.hold(PATTERN, path_of(step), most=2)
    held = Path("runs/_held-checkpoint-10")
    assert {file.name for file in held.iterdir()} == {"config.json", "model.safetensors"}
    assert (held / "model.safetensors").samefile(f"{path_of(10)}/model.safetensors")
    assert curve("runs/*")[0] == dict.fromkeys((10, 20, 30), "there")
    signed = signature(sorted(held.iterdir()))
    time.sleep(0.02)  # so that the deletion gives the held links a new ctime
    delete(10, 30)
    assert signature(sorted(held.iterdir())) == signed
    assert curve()[0] == {10: "held", 20: "there"}
    holding.release(PATTERN, path_of(10))
    assert curve()[0] == {20: "there"}


def test_held_weights_do_not_stand_for_newer_ones():
    save(10)
    holding.hold(PATTERN, path_of(10), most=2)
    delete(10)
    save(10, seed=1)
    (found,) = checkpoints_of("sft", PATTERN, print).values()
    assert found.folder == path_of(10)


def test_a_checkpoint_is_finished_when_a_trainer_says_so_or_it_stops_changing():
    sweeps = Sweeps({"sft": PATTERN}, most_held=0)
    save(10, log=[1])
    save(20)
    save(30, log=[1])
    Path(path_of(30), "model.safetensors").write_bytes(b"half")
    for steps in ([10], [10, 20]):
        sweeps.look(has_ended=False)
        assert sorted(sweeps.finished) == list(map(path_of, steps))
