"""Spare vLLM's scheduler its search for cache blocks, on the steps that cannot need one.

With a small model and a large batch, the scheduler's CPU time for each token sets the pace, and
that search is a sixth of it. See docs/performance.md.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from vllm.v1.core.kv_cache_manager import KVCacheManager
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager

_PLAIN_STEP = {"num_lookahead_tokens": 0}


def skip_idle_allocations() -> None:
    KVCacheManager.allocate_slots = shortened(KVCacheManager.allocate_slots)


def shortened(allocate: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(allocate)
    def allocate_slots(self: Any, request: Any, new_tokens: int, *args: Any, **kwargs: Any) -> Any:
        position, layers = request.num_computed_tokens, self.coordinator.single_type_managers
        # This token goes beside the request's last, and neither opens nor fills a block. Other
        # kinds of layer, such as sliding windows, have more to do on each step.
        if (
            new_tokens == len(layers) == 1
            and position > request.num_prompt_tokens
            and type(layers[0]) is FullAttentionManager
            and 0 < position % layers[0].block_size < layers[0].block_size - 1
            and not args
            and kwargs == _PLAIN_STEP
        ):
            return self.empty_kv_cache_blocks
        return allocate(self, request, new_tokens, *args, **kwargs)

    return allocate_slots
