"""Checkpoints in the folders that trainers write, and a sweep over revisions on the Hub."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save

import plain_model
from evalmake.errors import EvalmakeError
from evalmake.models.locate import expand_sweep
from loopback_hub import LoopbackHub, folder_files
from project import sums, sums_task
from zoo.asking import resolved
from zoo.checkpoints import edit_json

pytestmark = pytest.mark.slow
TOKENIZER = ("tokenizer*", "chat_template*")


def copy(source, target, *left_out):
    ignore = shutil.ignore_patterns(*left_out)
    return shutil.copytree(source, Path(target), ignore=ignore, dirs_exist_ok=True)


def touch(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("{}")


def identity(folder):
    return resolved(folder, "transformers").identity


def test_trainer_trl_and_axolotl(here, tiny):
    """They share a layout. The tokenizer may be in the run's folder alone."""
    state = "trainer_state.json", "optimizer.pt", "scheduler.pt", "training_args.bin"
    copy(tiny / "a", "run", "model.safetensors")
    touch(copy(tiny / "a", "run/checkpoint-5", *TOKENIZER), *state, "rng_state_0.pth")
    touch(copy(tiny / "lora1", "run/checkpoint-10"), *state)
    copy(tiny / "a", "run/checkpoint-10", "model.safetensors", "generation_config.json")
    assert identity("run/checkpoint-5") == identity(tiny / "a")
    assert identity("run/checkpoint-10") == identity(tiny / "lora1")


def test_verl(here, tiny):
    for step, source in ((5, "a"), (10, "b"), (15, "c")):
        actor = Path(f"run/global_step_{step}/actor")
        copy(tiny / source, actor / "huggingface", "model.safetensors" if step == 15 else "")
        touch(actor, "model_world_size_1_rank_0.pt", "optim_world_size_1_rank_0.pt")
    for pattern in ("run/global_step_*", "run/global_step_*/actor/huggingface"):
        notices = []
        found = expand_sweep("rl", pattern, notices.append)
        assert list(found) == ["rl@global_step_5", "rl@global_step_10"]
        assert list(map(identity, found.values())) == [identity(tiny / name) for name in "ab"]
        (notice,) = notices
        assert (
            "verl.model_merger merge --backend fsdp --local_dir run/global_step_15/actor " in notice
        )


def test_an_adapter_that_verls_merger_left_in_its_base_is_applied(here, tiny):
    merged = copy(tiny / "a", "global_step_5/actor/huggingface")
    config = copy(tiny / "lora1", merged / "lora_adapter") / "adapter_config.json"
    assert identity("global_step_5") == identity(tiny / "a")  # A copy that names its base is not.
    edit_json(config, lambda values: values.update(base_model_name_or_path=None))
    for path in ("global_step_5", merged, config.parent):
        assert identity(path) == identity(tiny / "lora1")


def test_torchtune(here, tiny):
    """After LoRA it writes merged weights, and beside them an adapter for PEFT where it can."""
    epoch, part = copy(tiny / "merged1", "epoch_0"), "model-00001-of-00001.safetensors"
    names = load_file((epoch / "model.safetensors").rename(epoch / part))
    index = {"metadata": {}, "weight_map": dict.fromkeys(names, part)}
    (epoch / "model.safetensors.index.json").write_text(json.dumps(index))
    full = identity(epoch)
    torch.save({}, epoch / "adapter_model.pt")
    assert identity(epoch) == full
    copy(tiny / "lora1", epoch)
    assert identity(epoch) == identity(tiny / "lora1")


@pytest.mark.parametrize(
    ("shard", "command"),
    [
        ("global_step5/mp_rank_00_model_states.pt", "python 'my run/zero_to_fp32.py' 'my run' "),
        ("pytorch_model_fsdp_0/__0_0.distcp", "merge-weights 'my run/pytorch_model_fsdp_0' "),
        ("actor/dist_ckpt/__0_0.distcp", "--backend megatron --local_dir 'my run/actor' "),
    ],
)
def test_shards_get_the_command_that_converts_them(here, shard, command):
    touch("my run", shard, *["actor/huggingface/config.json"] * shard.startswith("actor"))
    with pytest.raises(EvalmakeError, match=command):
        identity("my run")


def with_a_third_file(folder):
    """Return a model's files, with one tensor in a file that only the index tells of."""
    files, tensors = folder_files(folder), load_file(folder / "model.safetensors")
    index = dict.fromkeys(tensors, "model-1.safetensors") | {"lm_head.weight": "mtp.safetensors"}
    del files["model.safetensors"]
    for part in set(index.values()):
        files[part] = save({n: t for n, t in tensors.items() if index[n] == part}, {"format": "pt"})
    files["model.safetensors.index.json"] = json.dumps(
        {"metadata": {}, "weight_map": index}
    ).encode()
    return files | {"consolidated.safetensors": b"never fetched"}


def test_a_sweep_over_revisions_on_the_hub(project, tiny, tmp_path):
    steps = {"step512": "a", "step1000": "b"}
    project.write_rows("sums.jsonl", sums(2))
    project.config["tasks"]["sums"] = sums_task()
    project.config["models"]["m"] = {"path": "lab/m", "revision": "step*", "engine": "transformers"}
    with LoopbackHub(tmp_path / "hf") as hub:
        for branch, source in (steps | {"main": "c"}).items():
            hub.commit("model", "lab/m", with_a_third_file(tiny / source), branch)
        project.env |= hub.env
        assert project.run().generated == 4
        assert not [path for _, path in hub.requests if "consolidated" in path]
    assert list(dict.fromkeys(row["model"] for row in project.table())) == [
        "m@step512",
        "m@step1000",
    ]
    for step, source in steps.items():
        for row in project.samples(f"m@{step}", "sums"):
            prompt = row["prompt"].removeprefix("<s>")
            assert row["response"] == plain_model.greedy_text(tiny / source, prompt, 8)
    project.env["HF_HUB_OFFLINE"] = "1"
    shutil.move(project / "results/lock.yaml", project / "lock.yaml")
    again = project.call([*project.command()[:5], "--cores", "2", "--configfile", "lock.yaml"])
    assert again.generated == 0 and len({row["model"] for row in project.table()}) == 2
