"""What a PEFT adapter does to its base, which decides how an engine can serve it."""

import re
from collections.abc import Iterable
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.tensors import read_shapes

# The parts of a multimodal model that no text passes through.
_NOT_TEXT = re.compile(r"vision|visual|audio|multi_modal_projector")
_TOKEN_TABLE = re.compile(r"\b(embed_tokens|embed_in|embed_out|word_embeddings|wte|lm_head)\b")
# Keys of adapter_config.json that every engine honours, or that mean nothing once it is trained.
# Any other key that is set, such as one that a later PEFT adds, is left to PEFT.
_PLAIN_KEYS = {
    *("r", "lora_alpha", "use_rslora", "target_modules", "exclude_modules", "fan_in_fan_out"),
    *("layers_to_transform", "layers_pattern", "lora_dropout", "init_lora_weights", "eva_config"),
    *("peft_type", "peft_version", "task_type", "base_model_name_or_path", "revision"),
    *("auto_mapping", "inference_mode", "megatron_core", "qalora_group_size", "runtime_config"),
}
_PLAIN_STARTS = ("true", "false", "gaussian", "eva", "orthogonal", "mica")
# These take the adapter's first values out of the base, and PEFT can do that again exactly.
_REPEATABLE_STARTS = ("pissa", "olora")


def in_text_model(names: Iterable[str]) -> list[str]:
    """Return the names of tensors or modules, without those for images and sound."""
    return [name for name in names if not _NOT_TEXT.search(name)]


class Adapter:
    """Reads an adapter's config and tensor names. Raises if no engine could apply it rightly."""

    def __init__(self, folder: Path) -> None:
        config = files.read_json(folder / files.ADAPTER_CONFIG)
        if config.get("peft_type") != "LORA" or "r" not in config:
            raise EvalmakeError(
                f"{folder} is a {config.get('peft_type')} adapter, and only LoRA is supported. "
                "Merge it into its base"
            )
        if config.get("alora_invocation_tokens"):
            raise EvalmakeError(
                f"{folder} is an activated LoRA (`alora_invocation_tokens`), which applies to only "
                "a part of each prompt. Put it behind a server, and use `engine: openai`"
            )
        if config.get("lora_alpha") == 0:
            raise EvalmakeError(
                f"{folder} has `lora_alpha: 0`, so its base alone would be scored. verl's merger "
                f"writes that if it does not know the value: put the one from training in "
                f"{files.ADAPTER_CONFIG}"
            )
        start = str(config.get("init_lora_weights", True)).lower()
        if start not in (*_PLAIN_STARTS, *_REPEATABLE_STARTS):
            raise EvalmakeError(
                f"{folder} was trained on a base that `init_lora_weights: {start}` had changed, in "
                "a way that cannot be repeated. Save it merged, or convert it with PEFT's "
                "`path_initial_model_for_weight_conversion`. If `base` is the changed model, set "
                f"`init_lora_weights` to true in {files.ADAPTER_CONFIG}"
            )
        self.shapes = read_shapes(files.weight_files(folder)) or {}
        self.rank = int(max([config["r"], *(config.get("rank_pattern") or {}).values()]))
        # The settings that only PEFT itself is sure to honour.
        self.features = {k for k, v in config.items() if v and v != "none"} - _PLAIN_KEYS
        if start in _REPEATABLE_STARTS:
            self.features.add("init_lora_weights")

    @property
    def changes_base(self) -> bool:
        """Return whether loading it alters the base for good, so that nothing can share that."""
        lasting = {"init_lora_weights", "layer_replication", "bias", "modules_to_save"}
        return bool(self.features & lasting) or any(".lora_" not in name for name in self.shapes)

    @property
    def is_plain(self) -> bool:
        """Return whether it is ordinary LoRA on the linear layers of the model's blocks."""
        text = in_text_model(self.shapes)
        has_odd_layers = any(_TOKEN_TABLE.search(name) or ".experts" in name for name in text)
        has_own_towers = _layer_kinds(self.shapes) != _layer_kinds(text)
        return not (self.features or self.changes_base or has_odd_layers or has_own_towers)

    @property
    def adapts_joined_attention(self) -> bool:
        """Return whether it adapts a joined attention layer in a way that some vLLM cannot.

        0.35 skips one layer for queries, keys and values. 0.26 fails on half of Qwen3.5's pair.
        """
        kinds = _layer_kinds(self.shapes)
        is_half = len(kinds & {"in_proj_qkv", "in_proj_z"}) == 1
        return is_half or bool(kinds & {"qkv_proj", "c_attn", "query_key_value"})

    def vocabulary(self, of_base: int) -> int:
        """Return how many tokens it knows, with any that were added in training. 0 is unknown."""
        if not self.shapes:
            return 0 if "modules_to_save" in self.features else of_base
        return token_rows(self.shapes) or of_base


def token_rows(shapes: dict[str, list[int]]) -> int:
    """Return the length of a whole embedding table among an adapter's tensors, or 0."""
    whole = (name for name in shapes if name.endswith(".weight") and ".lora_" not in name)
    return max((shapes[name][0] for name in whole if _TOKEN_TABLE.search(name)), default=0)


def _layer_kinds(tensors: Iterable[str]) -> set[str]:
    return {name.partition(".lora_")[0].rpartition(".")[2] for name in tensors}
