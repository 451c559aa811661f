"""How many GPUs a model is split over."""

from typing import Literal

from evalmake.engines.registry import engine_info
from evalmake.errors import EvalmakeError
from evalmake.models.architecture import Architecture

_MOST = 16
# vLLM takes 90% of a GPU, and the weights must leave room there for activations and the cache.
_WEIGHTS_SHARE = 0.75
_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}


def loaded_bytes(parameters: int, stored_bytes: int, dtype: str, is_quantized: bool) -> int:
    """Return the weights' size in memory. A quantized checkpoint is loaded as it is stored."""
    return stored_bytes if is_quantized else parameters * _BYTES[dtype]


def choose_gpus(
    asked: int | Literal["auto"],
    architecture: Architecture,
    engine: str,
    weight_bytes: int,
    memory_gb: float | None,
) -> int:
    """Check the number asked for, or pick the fewest GPUs of `memory_gb` that hold the weights."""
    heads = architecture.number("num_attention_heads", "n_head", "num_heads")
    shared = architecture.number("num_key_value_heads") or heads

    def splits(count: int) -> bool:
        evenly = not heads % count and not (shared % count and count % shared)
        return evenly or not engine_info(engine).splits_attention_heads

    possible = list(filter(splits, range(1, _MOST + 1)))
    if asked != "auto":
        if not splits(asked):
            raise EvalmakeError(
                f"`gpus: {asked}` cannot split its {heads} attention heads and {shared} key-value "
                f"heads evenly. Use {', '.join(map(str, possible))}"
            )
        return asked
    room = (memory_gb or 0) * 1e9 * _WEIGHTS_SHARE
    for count in possible:
        if weight_bytes <= count * room:
            return count
    raise EvalmakeError(
        f"its {weight_bytes / 1e9:,.1f} GB of weights do not fit {possible[-1]} GPUs of "
        f"{memory_gb} GB, the most that it can be split over. Quantize it, or set `gpus`"
    )
