"""What a model's config.json means. transformers knows the values that the file leaves out."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.models.files import read_json
from evalmake.system.atomic import write_json
from evalmake.system.digests import digest

_CONTEXT = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "n_ctx")
_ORIGINAL_CONTEXT = "original_max_position_embeddings"
_ASKED_OF_TRANSFORMERS = (
    *(*_CONTEXT, _ORIGINAL_CONTEXT, "rope_parameters", "is_encoder_decoder"),
    *("vocab_size", "hidden_size", "num_hidden_layers", "layer_types", "layers_block_type"),
    *("num_attention_heads", "num_key_value_heads", "head_dim"),
)


class Architecture:
    """The facts about a model's text part. `options` are the engine's, from the config."""

    def __init__(self, folder: Path, options: dict[str, Any]) -> None:
        whole = read_json(folder / "config.json") | options.get("hf_overrides", {})
        whole.pop("_name_or_path", None)
        self._stated = whole | (whole.get("text_config") or {})
        self.config: dict[str, Any] = _meaning(json.dumps(whole, sort_keys=True)) | self._stated
        self.multimodal = bool({"vision_config", "audio_config"} & whole.keys())
        self._folder, self._asked = folder, options.get("max_model_len")
        self._rope = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        self._scaling = self._rope.get("rope_type") or self._rope.get("type") or "default"

    def number(self, *names: str) -> int:
        """Return the value of the first of these keys that holds a whole number, or 0."""
        return _first_number(self._stated, names) or _first_number(self.config, names)

    def context(self, fixes_rope_at_start: bool) -> int:
        """Return the most tokens in a prompt and its answer.

        An engine that fixes LongRoPE's factors as it starts gets the short context, unless
        `max_model_len` asks for more: the long factors would worsen every short prompt.
        """
        stated = _first_number(self._stated, _CONTEXT)
        if self._asked:
            stretches = not stated or self._scaling != "default"
            return int(self._asked if stretches else min(self._asked, stated))
        if not (own := self.number(*_CONTEXT)):
            raise EvalmakeError(
                f"{self._folder}/config.json gives no context length. Set `options.max_model_len`"
            )
        return min(own, self.short_rope_context or own) if fixes_rope_at_start else own

    @property
    def short_rope_context(self) -> int:
        """Return the length beyond which LongRoPE uses its other factors, or 0 without LongRoPE."""
        if self._scaling not in ("longrope", "su"):
            return 0
        return int((self.config | self._rope).get(_ORIGINAL_CONTEXT, 0))

    @property
    def recurrent(self) -> bool:
        """Return whether some layers keep a state for each sequence, as Mamba's do."""
        return bool(re.search("mamba|linear_att|ssm", json.dumps(self.config)))

    @property
    def cache_bytes_in_layer(self) -> int:
        """Return the size of one token's keys and values in one layer, in 16 bits.

        It is 0 for latent attention, as in DeepSeek, which stores something else.
        """
        if not (heads := self.number("num_attention_heads")) or self.number("kv_lora_rank"):
            return 0
        width = self.number("head_dim") or self.number("hidden_size") // heads
        return 4 * width * (self.number("num_key_value_heads") or heads)

    def dtype(self, asked: str, default: str) -> str:
        """Resolve `auto`: to the checkpoint's own dtype if that has 16 bits, else the default."""
        if asked != "auto":
            return asked
        own = self.config.get("dtype") or self.config.get("torch_dtype")
        if own in ("float16", "bfloat16"):
            return str(own)
        return default

    @property
    def rough_parameters(self) -> int:
        """Estimate the parameter count, for a checkpoint whose tensors are not listed."""
        width = self.number("hidden_size", "n_embd", "d_model")
        layers = self.number("num_hidden_layers", "n_layer", "num_layers")
        return 12 * layers * width**2 + width * self.number("vocab_size")

    def check_code(self, trusted: bool) -> None:
        """Raise if the model would run code from another repository, which cannot be pinned."""
        classes = (self.config.get("auto_map") or {}).values()
        if trusted and (foreign := [name for name in classes if "--" in str(name)]):
            raise EvalmakeError(
                f"its code is in another repository ({foreign[0]}), where it cannot be pinned. "
                "Copy that code into the model's folder, and name it there in `auto_map`"
            )


def _first_number(config: dict[str, Any], names: tuple[str, ...]) -> int:
    return next((value for name in names if isinstance(value := config.get(name), int)), 0)


@cache
def _meaning(config: str) -> dict[str, Any]:
    """Return what transformers makes of a config. That is saved, since its import is slow."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = digest(config, version("transformers"), _ASKED_OF_TRANSFORMERS)
    saved = home / "evalmake" / "configs" / f"{name}.json"
    with suppress(OSError, EvalmakeError):
        return read_json(saved)
    found = _ask_transformers(json.loads(config))
    with suppress(OSError):
        if found:
            write_json(saved, found)
    return found


def _ask_transformers(config: dict[str, Any]) -> dict[str, Any]:
    from transformers import CONFIG_MAPPING

    try:
        text = CONFIG_MAPPING[config["model_type"]].from_dict(config).get_text_config()
        values = {name: getattr(text, name, None) for name in _ASKED_OF_TRANSFORMERS}
    except Exception:  # A model with code of its own, or one that only its engine knows.
        return {}
    return {name: value for name, value in values.items() if value is not None}
