"""Changes that must be noticed."""

import hashlib
import json
import os
import shutil

import pytest

import plain_model
from project import wait_for

pytestmark = pytest.mark.slow


def overwrite_unseen(source, target):
    """Other bytes in the same file, with the same size and the same time."""
    before = target.stat()
    target.write_bytes(source.read_bytes())
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert target.stat().st_size == before.st_size


def assert_written_by(project, model, folder):
    for row in project.samples(model, "sums")[:3]:
        prompt = row["prompt"].removeprefix("<s>")
        assert row["response"] == plain_model.greedy_text(folder, prompt, 8)


def why(project):
    return "; ".join(reason for cell in project.plan()["cells"] for reason in cell["why"])


def test_other_weights_of_the_same_size_and_time_and_back_again(done, tiny):
    done.run()
    weights = done / "models/a/model.safetensors"
    overwrite_unseen(tiny / "b/model.safetensors", weights)
    assert why(done) == "weights changed"
    assert done.run().generated == 12
    assert_written_by(done, "a", tiny / "b")
    overwrite_unseen(tiny / "a/model.safetensors", weights)
    back = done.run()
    assert (back.generated, back.jobs["generate"]) == (0, 0)
    assert_written_by(done, "a", tiny / "a")


def test_another_adapter_and_another_base(done, tiny):
    def contents():
        return {p: hashlib.sha256(p.read_bytes()).digest() for p in (done / "models").glob("*/*")}

    del done.config["models"]["a"]
    done.add_model("tuned", "lora1", base="models/a")
    before, done.config["shards"] = contents(), 2  # Each shard must load the adapter.
    assert done.run().generated == 12
    assert_written_by(done, "tuned", tiny / "merged1")
    del done.config["shards"]
    assert contents() == before
    shutil.copytree(tiny / "lora2", done / "models/tuned", dirs_exist_ok=True)
    assert done.run().generated == 12
    assert_written_by(done, "tuned", tiny / "merged2")
    overwrite_unseen(tiny / "b/model.safetensors", done / "models/a/model.safetensors")
    assert why(done) == "base weights changed"
    assert done.run().generated == 12


def test_another_stop_string_dtype_tokenizer_and_salt(done):
    done.config["tasks"]["sums"]["sampling"]["stop"] = ["e"]
    assert "stop changed" in why(done)
    assert done.run().generated == 12
    done.config["models"]["a"]["dtype"] = "bfloat16"
    assert why(done) == "dtype changed from float32 to bfloat16"
    assert done.run().generated == 12
    file = done / "models/a/tokenizer.json"
    tokenizer = json.loads(file.read_text())
    vocabulary = tokenizer["model"]["vocab"]  # Two tokens that no prompt has change places.
    vocabulary["~"], vocabulary["^"] = vocabulary["^"], vocabulary["~"]
    file.write_text(json.dumps(tokenizer))
    assert why(done) == "tokenizer changed"
    assert done.run().generated == 12
    done.config["salt"] = "again"
    assert done.plan()["missing"] == 12


def test_another_chat_template(done):
    done.config["tasks"]["sums"]["mode"] = "qa"
    assert done.run().generated == 12
    template = done / "models/a/chat_template.jinja"
    template.write_text(template.read_text() + "{# a remark changes no token #}")
    assert done.plan()["missing"] == 0
    template.write_text(template.read_text() + "Sure:")
    assert why(done) == "prompt changed in 12 items"
    assert done.run().generated == 12


def test_weights_overwritten_between_plan_and_load(done, tiny):
    done.allow_faults()
    done.config["salt"] = "again"
    (done / "gate").touch()
    with done.running() as driver:
        wait_for((done / "at_gate").exists)
        overwrite_unseen(tiny / "b/model.safetensors", done / "models/a/model.safetensors")
        (done / "gate").unlink()
        assert driver.wait(300) != 0
    assert "changed" in done.status()["problem"]
    assert len(done.records()) == 12 and not done.table()
    assert done.run().generated == 12
    assert_written_by(done, "a", tiny / "b")
