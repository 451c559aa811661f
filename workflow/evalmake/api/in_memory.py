"""A transformers or PEFT model that is in memory, saved so that an engine can load it.

From there on it is a folder like any other. So its tensors identify it, whatever it was loaded
from, and the caller's own object is never run, moved or changed.
"""

import itertools
import json
import os
import shutil
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalmake.errors import ConfigError
from evalmake.models import files
from evalmake.system.digests import digest
from evalmake.system.file_hashes import hash_files
from evalmake.system.file_locks import claim
from evalmake.system.layout import IN_MEMORY


def is_in_memory(value: object) -> bool:
    """Return whether a value is a model or a tokenizer itself, and not the name of one."""
    return hasattr(value, "state_dict") or hasattr(value, "save_pretrained")


class Snapshot:
    """A model's entry, with what is in memory put on disk until `close`, or until it is dropped."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        self.entry = dict(entry)
        if not any(map(is_in_memory, self.entry.values())):
            return
        slot, lock = _free_slot()
        self._remove = weakref.finalize(self, _remove, slot.absolute(), lock, os.getpid())
        scratch = slot / "new"
        saved = _save(self.entry, scratch)
        # Other tensors get another path, and so results in another folder.
        hashes = hash_files(sorted(file for file in scratch.glob("*/*") if file.is_file()))
        folder = scratch.rename(slot / digest(list(hashes.values()))[:16])
        self.entry |= {key: str(folder / path.relative_to(scratch)) for key, path in saved.items()}

    def close(self) -> None:
        if hasattr(self, "_remove"):
            self._remove()


def _free_slot() -> tuple[Path, int]:
    """Return a folder that no other snapshot has, and its lock. A killed process's is cleared."""
    slots = (IN_MEMORY / str(number) for number in itertools.count())
    slot, lock = next((s, fd) for s in slots if (fd := claim(s.with_suffix(".lock"))) is not None)
    shutil.rmtree(slot, ignore_errors=True)
    return slot, lock


def _remove(slot: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork, such as a DataLoader's worker
        shutil.rmtree(slot, ignore_errors=True)
        os.close(lock)


def _save(entry: dict[str, Any], folder: Path) -> dict[str, Path]:
    """Save what is in memory, and return the folder for each of the entry's keys."""
    model, tokenizer, saved = entry.get("path"), entry.get("tokenizer"), {}
    if is_in_memory(model):
        from accelerate.utils import extract_model_from_parallel

        model = extract_model_from_parallel(model, keep_torch_compile=False)
        if not hasattr(model, "save_pretrained"):
            raise ConfigError(f"a {type(model).__name__} is not a transformers or PEFT model")
        if not entry.setdefault("tokenizer", model.config.name_or_path):
            raise ConfigError("this model was not loaded from anywhere, so give its `tokenizer`")
        saved = _save_model(model, folder)
    if tokenizer is not None and is_in_memory(tokenizer):
        tokenizer.save_pretrained(folder / "tokenizer")
        saved["tokenizer"] = folder / "tokenizer"
    return saved


def _save_model(model: Any, folder: Path) -> dict[str, Path]:
    from peft import PeftModel, get_base_model_state_dict

    if not isinstance(model, PeftModel):
        if getattr(model, "peft_config", None):
            raise ConfigError(
                "this model has an adapter, but is not a `PeftModel`. Give the `PeftModel` that "
                "wraps it, or save the adapter and give its folder"
            )
        model.save_pretrained(folder / "model")
        return {"path": folder / "model"}
    name = _only_adapter(model)
    base = get_base_model_state_dict(model)
    model.get_base_model().save_pretrained(folder / "base", state_dict=base)
    # Embeddings that are not the adapter's own are in the base, which is saved too.
    model.save_pretrained(folder / "all", selected_adapters=[name], save_embedding_layers=False)
    adapter = next(folder.glob(f"all/**/{files.ADAPTER_CONFIG}")).parent.rename(folder / "adapter")
    config = files.read_json(adapter / files.ADAPTER_CONFIG)
    if config.get("init_lora_weights") not in (True, False, "gaussian"):
        # PiSSA and its like have changed this base already, and must not do so again.
        (adapter / files.ADAPTER_CONFIG).write_text(
            json.dumps(config | {"init_lora_weights": True})
        )
    return {"path": adapter, "base": folder / "base"}


def _only_adapter(model: Any) -> str:
    """Return the name of the one LoRA adapter in use. Raise if it cannot be saved as it is."""
    config = model.peft_config[model.active_adapters[0]]
    if config.peft_type != "LORA" or config.layer_replication:
        raise ConfigError("only plain LoRA can be taken from memory. Use `merge_and_unload()`")
    status = model.get_model_status()
    if status.enabled is not True or status.merged_adapters or len(status.active_adapters) != 1:
        raise ConfigError(
            "this model must have one active adapter, enabled and not merged. Otherwise give "
            "what `merge_and_unload()` or `unload()` returns"
        )
    return str(status.active_adapters[0])
