"""Load weights and adapters, and refuse what transformers and PEFT only warn about."""

import os
from typing import Any

import torch
import transformers

from evalmake.engines.adapters import check_matched
from evalmake.engines.registry import harmless_options
from evalmake.engines.transformers.declaration import PLACEMENT_OPTIONS
from evalmake.errors import EvalmakeError, some
from evalmake.models.adapter import in_text_model, token_rows
from evalmake.models.resolved import ResolvedModel


def device_of(model: ResolvedModel) -> str:
    return str(model.options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))


def make_repeatable(device: str) -> None:
    """Make torch give the same bits on every run, by fixing its kernels and its threads."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    if device == "cpu":
        torch.set_num_threads(1)


def load_weights(model: ResolvedModel, whole: bool = False) -> Any:
    """Return the network. With `whole`, a multimodal one keeps the parts that text does not use."""
    folder, device = model.folders.weights, device_of(model)
    # The other harmless options are vLLM's, and one config should run on both engines.
    ignored = set(harmless_options(model.engine)).difference(PLACEMENT_OPTIONS)
    options = {key: value for key, value in model.options.items() if key not in ignored}
    options |= options.pop("hf_overrides", {})
    options |= {"dtype": getattr(torch, model.dtype), "trust_remote_code": model.trust_remote_code}
    config = transformers.AutoConfig.from_pretrained(
        folder, trust_remote_code=model.trust_remote_code
    )
    loader = _auto_class(model, config, whole)
    if model.dummy_weights:
        torch.manual_seed(0)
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
    if lacking := in_text_model(found["missing_keys"]):
        missing = some(sorted(lacking), 3)
        raise EvalmakeError(f"{folder} lacks tensors, which would be left random: {missing}")
    _detach_from_files(network)
    return network.eval()


def _auto_class(model: ResolvedModel, config: Any, whole: bool) -> Any:
    """Return the class that loads a model. Some multimodal ones have no class for text alone."""
    if model.encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    kind = type(config)
    needs_wrapper = (
        whole and model.multimodal
    ) or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if needs_wrapper and kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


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
        from peft import PeftConfig, PeftModel, load_peft_weights

        self._loads += 1
        name = f"adapter{self._loads}x"
        try:
            config = PeftConfig.from_pretrained(folder)
            shapes = {k: list(v.shape) for k, v in load_peft_weights(folder, "cpu").items()}
            if rows := token_rows(shapes):  # It may have been trained with added tokens.
                self._network.resize_token_embeddings(rows, mean_resizing=False)
            if self._peft is None:
                self._peft = PeftModel(self._network, config, name)
            else:
                self._peft.add_adapter(name, config)
            found = self._peft.load_adapter(folder, name, key_mapping=self._renaming())
        except Exception as error:
            raise EvalmakeError(f"the adapter in {folder} does not fit its base: {error}") from None
        finally:
            self._network.eval()
        # After tokens were added, PEFT saves each table again, under a name that it never reads.
        check_matched(folder, [k for k in found.unexpected_keys if ".modules_to_save." not in k])
        if lacking := in_text_model(found.missing_keys):
            raise EvalmakeError(f"the adapter in {folder} lacks {some(lacking, 3)}")
        self._names[folder] = name
        self.activate(folder)
        for old in list(self._names)[:-keep]:
            self._peft.delete_adapter(self._names.pop(old))

    def merged(self) -> Any:
        """Return the network with the active adapter added into its weights."""
        network = self._peft.merge_and_unload(safe_merge=True)
        inputs, outputs = network.get_input_embeddings(), network.get_output_embeddings()
        if not torch.equal(inputs.weight, outputs.weight):  # Training has untied them.
            network.config.tie_word_embeddings = False
            network.config.get_text_config().tie_word_embeddings = False
        return network

    def _renaming(self) -> dict[str, str]:
        """Fit the names in an adapter for a multimodal model to its text part, or the reverse."""
        if hasattr(self._network.base_model, "language_model"):
            old_names = getattr(self._network, "_checkpoint_conversion_mapping", None) or {}
            return {r"^model\.layers\.": "model.language_model.layers.", **old_names}
        return {r"^model\.language_model\.": "model."}

    def activate(self, folder: str | None) -> None:
        if self._peft is None:
            return
        if folder is None:
            self._peft.base_model.disable_adapter_layers()
        else:
            self._peft.base_model.enable_adapter_layers()
            self._peft.set_adapter(self._names[folder])
