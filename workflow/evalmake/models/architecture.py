"""Facts from a model's config.json, whose keys differ from one architecture to the next."""

from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.models.files import read_json

_CONTEXT = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "n_ctx")


class Architecture:
    def __init__(self, folder: Path, options: dict[str, Any]) -> None:
        config = read_json(folder / "config.json") | options.get("hf_overrides", {})
        self.config: dict[str, Any] = config | (config.get("text_config") or {})
        self._folder, self._asked = folder, options.get("max_model_len")
        self._rope = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        self._scaling = self._rope.get("rope_type") or self._rope.get("type") or "default"

    def number(self, *names: str) -> int:
        """Return the value of the first of these keys that holds a whole number, or 0."""
        return next((v for name in names if isinstance(v := self.config.get(name), int)), 0)

    @property
    def context(self) -> int:
        own = self.number(*_CONTEXT)
        if not (own or self._asked):
            raise EvalmakeError(
                f"{self._folder}/config.json gives no context length. Set `options.max_model_len`"
            )
        stretches = not own or self._scaling != "default"
        return int(self._asked if self._asked and stretches else min(self._asked or own, own))

    @property
    def long_rope(self) -> bool:
        """Return whether the context is so long that LongRoPE uses its other embeddings."""
        original = (self.config | self._rope).get("original_max_position_embeddings", 0)
        return self._scaling in ("longrope", "su") and self.context > original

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
