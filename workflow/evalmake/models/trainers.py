"""Checkpoints as trainers leave them: in a subfolder, or in one shard for each GPU."""

from pathlib import Path
from shlex import quote

from evalmake.errors import EvalmakeError

# Where verl puts a step's model, seen from `global_step_N` and from its `actor`.
_SUBFOLDERS = ("actor/lora_adapter", "actor/huggingface", "lora_adapter", "huggingface")
_WHOLE_WEIGHTS = ("*.safetensors", "pytorch_model.bin", "pytorch_model-*.bin", "adapter_model.bin")


def model_folder(checkpoint: Path) -> Path:
    """Return the folder of a trainer's checkpoint that holds the model. Usually that is itself."""
    inner = [checkpoint / name for name in _SUBFOLDERS if (checkpoint / name).is_dir()]
    return next(filter(_has_weights, [checkpoint, *inner]), inner[-1] if inner else checkpoint)


def run_folder(checkpoint: Path) -> Path | None:
    """Return the output folder of the Trainer that saved a checkpoint, if one did."""
    return checkpoint.parent if (checkpoint / "trainer_state.json").exists() else None


def check_not_sharded(folder: Path) -> None:
    """Raise, with the command that converts them, if the weights are still a trainer's shards."""
    if not _has_weights(folder) and (found := _conversion(folder)):
        raise EvalmakeError(f"{folder} has only {found[0]} shards. Convert them with: {found[1]}")


def _has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _WHOLE_WEIGHTS)


def _conversion(folder: Path) -> tuple[str, str] | None:
    """Return the kind of shards that are in or beside a folder, and the command that joins them."""
    here = quote(str(folder))
    actor = folder.parent if folder.name == "huggingface" else folder
    for kind, sign in (("FSDP", "model_world_size_*_rank_*.pt"), ("Megatron", "dist_ckpt")):
        if any(actor.glob(sign)):
            source, target = quote(str(actor)), quote(str(actor / "huggingface"))
            options = f"--backend {kind.lower()} --local_dir {source} --target_dir {target}"
            return kind, f"python -m verl.model_merger merge {options}"
    if any(folder.glob("*/*_model_states.pt")):
        script = quote(str(folder / "zero_to_fp32.py"))
        return "DeepSpeed", f"python {script} {here} {here} --safe_serialization"
    for shard in (*folder.glob("pytorch_model_fsdp*/*.distcp"), *folder.glob("*.distcp")):
        return "FSDP", f"accelerate merge-weights {quote(str(shard.parent))} {here}"
    return None
