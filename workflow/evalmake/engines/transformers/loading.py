"""Load weights and adapters, and refuse what transformers and PEFT only warn about."""

import os
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from evalmake.engines.adapters import check_matched
from evalmake.engines.registry import harmless_options
from evalmake.engines.transformers.declaration import PLACEMENT_OPTIONS
from evalmake.errors import EvalmakeError, some
from evalmake.models.resolved import ResolvedModel


def device_of(model: ResolvedModel) -> str:
    return str(model.options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))


def make_repeatable(device: str) -> None:
    """Make torch give the same bits on every run, by fixing its kernels and its threads."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    if device == "cpu":
        torch.set_num_threads(1)


def load_weights(model: ResolvedModel) -> Any:
    folder, device = model.folders.weights, device_of(model)
    # The other harmless options are vLLM's, and one config should run on both engines.
    ignored = set(harmless_options(model.engine)).difference(PLACEMENT_OPTIONS)
    options = {key: value for key, value in model.options.items() if key not in ignored}
    options |= options.pop("hf_overrides", {})
    options |= {"dtype": getattr(torch, model.dtype), "trust_remote_code": model.trust_remote_code}
    loader = AutoModelForSeq2SeqLM if model.encoder_decoder else AutoModelForCausalLM
    if model.dummy_weights:
        torch.manual_seed(0)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)
        options = {key: value for key, value in options.items() if key not in PLACEMENT_OPTIONS}
        return loader.from_config(config, **options).to(device).eval()
    if "max_memory" in options:  # YAML's keys come as text, where a GPU is named by a number.
        limits = options["max_memory"].items()
        options["max_memory"] = {int(k) if str(k).isdigit() else k: v for k, v in limits}
        options.setdefault("device_map", "auto")
    if device != "cpu":
        options.setdefault("device_map", "auto" if model.gpus > 1 else device)
    try:
        network, found = loader.from_pretrained(folder, output_loading_info=True, **options)
    except TypeError as error:
        raise EvalmakeError(f"transformers does not take one of its `options`: {error}") from None
    if found["missing_keys"]:
        missing = some(sorted(found["missing_keys"]), 3)
        raise EvalmakeError(f"{folder} lacks tensors, which would be left random: {missing}")
    _detach_from_files(network)
    return network.eval()


def _detach_from_files(network: Any) -> None:
    """Copy CPU tensors, which can be views of a checkpoint that a trainer may overwrite."""
    for tensor in (*network.parameters(), *network.buffers()):
        if tensor.device.type == "cpu" and type(tensor.data) is torch.Tensor:
            tensor.data = tensor.data.clone()


class Adapters:
    """LoRA adapters in one network, of which one or none is active."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._peft: Any = None
        self._names: dict[str, str] = {}
        self._loads = 0

    def add(self, folder: str, keep: int) -> None:
        """Load an adapter, keeping only the `keep` newest."""
        from peft import PeftConfig, PeftModel

        self._loads += 1
        name = f"adapter{self._loads}x"
        try:
            config = PeftConfig.from_pretrained(folder)
            if self._peft is None:
                self._peft = PeftModel(self._network, config, name)
            else:
                self._peft.add_adapter(name, config)
            found = self._peft.load_adapter(folder, name)
        except Exception as error:
            raise EvalmakeError(f"the adapter in {folder} does not fit its base: {error}") from None
        finally:
            self._network.eval()
        check_matched(folder, found.unexpected_keys)
        if found.missing_keys:
            raise EvalmakeError(f"the adapter in {folder} lacks {some(found.missing_keys, 3)}")
        self._names[folder] = name
        self.activate(folder)
        for old in list(self._names)[:-keep]:
            self._peft.delete_adapter(self._names.pop(old))

    def activate(self, folder: str | None) -> None:
        if self._peft is None:
            return
        if folder is None:
            self._peft.base_model.disable_adapter_layers()
        else:
            self._peft.base_model.enable_adapter_layers()
            self._peft.set_adapter(self._names[folder])
