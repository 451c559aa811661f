"""What needs vLLM's private parts in its workers, which hold the model."""

import math
from collections.abc import Iterator, Sized
from hashlib import sha256
from itertools import chain
from typing import Any

from evalmake.engines.vllm.private_parts import private_part, replace_part

_SAMPLED_VALUES = 4096
# All else that the scheduler says of a request that is running, without speculative decoding.
_RUNNING = {"num_lookahead_tokens": 0}


def make_batch_invariant() -> None:
    """Close two gaps in vLLM's batch-invariant mode for GPUs, before the model is loaded."""
    from vllm import envs
    from vllm.platforms import current_platform

    if not envs.VLLM_BATCH_INVARIANT or current_platform.is_cpu():
        return

    from vllm.model_executor.layers import layernorm
    from vllm.v1.sample.ops import topk_topp_sampler as sampler

    # In 0.26 the fused kernel sums in another order from 256 tokens on (vLLM issue 48271).
    norm = private_part(layernorm, "rms_norm_batch_invariant")

    def unfused(x: Any, weight: Any, eps: float = 1e-6, residual: Any = None) -> Any:
        if residual is None:
            return norm(x, weight, eps)
        total = x + residual
        return norm(total, weight, eps), total

    replace_part(layernorm, "rms_norm_batch_invariant", unfused)

    # Top-p and top-k are applied by other code in a batch of under 8.
    by_row = private_part(sampler, "apply_top_k_top_p_triton")
    replace_part(
        sampler, "apply_top_k_top_p_pytorch", lambda logits, k, p, **_: by_row(logits, k, p)
    )


def skip_empty_allocations() -> None:
    """Spare the scheduler from looking for cache space for a token whose block has room.

    It does so for every request in every step, and with a small model the GPU waits for it.
    Only an engine on one GPU has its scheduler in the worker's process.
    """
    from vllm.v1.core.kv_cache_manager import KVCacheManager

    set_up = KVCacheManager.__init__

    def set_up_with_shortcut(cache: Any, *given: Any, **named: Any) -> None:
        set_up(cache, *given, **named)
        # Other kinds, such as sliding windows and recurrent states, have more to do in a step.
        kinds = private_part(cache, "coordinator.single_type_managers")
        if [type(kind).__name__ for kind in kinds] == ["FullAttentionManager"]:
            _add_shortcut(cache, private_part(kinds[0], "block_size"))

    replace_part(KVCacheManager, "__init__", set_up_with_shortcut)


def _add_shortcut(cache: Any, block_size: int) -> None:
    allocate = private_part(cache, "allocate_slots")
    no_blocks = private_part(cache, "empty_kv_cache_blocks")

    def allocate_if_needed(request: Any, new_tokens: int, **named: Any) -> Any:
        position = request.num_computed_tokens
        is_decoding = new_tokens == 1 and named == _RUNNING and position > request.num_prompt_tokens
        # A block's first token needs the block, and its last puts it in the prefix cache.
        if is_decoding and 0 < position % block_size < block_size - 1:
            return no_blocks
        return allocate(request, new_tokens, **named)

    replace_part(cache, "allocate_slots", allocate_if_needed)


class WorkerMixin:
    """Methods that vLLM adds to each of its workers, where `collective_rpc` can call them."""

    def evalmake_swap(self, folder: str) -> list[str]:
        """Load other weights in place, and return the names of the tensors that got none.

        Every weight is first made NaN, so that nothing of the checkpoint before can remain.
        """
        import torch

        network = private_part(self, "get_model")()
        with torch.inference_mode():
            for _, tensor in _weights(network):
                tensor.fill_(math.nan)
        private_part(self, "reload_weights")(weights_path=folder)
        return [name for name, tensor in _weights(network) if tensor.max().isnan()]

    def evalmake_sample_weights(self) -> dict[str, str]:
        """Return a digest of evenly spaced values of each weight, as its kernel has laid it out."""
        digests = {}
        for name, tensor in _weights(private_part(self, "get_model")()):
            sample = tensor.flatten()[:: tensor.numel() // _SAMPLED_VALUES | 1]
            digests[name] = sha256(sample.float().cpu().numpy().tobytes()).hexdigest()
        return digests

    def evalmake_leave_head_unadapted(self) -> None:
        """Drop the LoRA step on `lm_head`, which adds zero: weights for it are refused.

        Before 0.35 it always runs, and takes the rows of a span's logits for the batch's requests:
        it fails on a CPU, and can index past the last row on a GPU (vLLM issue 16668).
        """
        for kernels in private_part(_adapter_manager(self), "punica_wrapper_mapping").values():
            replace_part(kernels, "add_lora_logits", lambda logits, *_, **__: logits)

    def evalmake_limit_cascade(self, least_tokens: float) -> None:
        """Use cascade attention only in steps whose requests share so many tokens between them.

        vLLM would go on with it, and so without CUDA graphs, until very few answers are left.
        """
        if private_part(self, "vllm_config.use_v2_model_runner"):  # It has no cascade attention.
            return
        runner, name = private_part(self, "model_runner"), "_compute_cascade_attn_prefix_lens"
        find_prefixes = private_part(type(runner), name)

        def if_it_pays(tokens_of_each_request: Sized, *more: Any) -> Any:
            lengths = find_prefixes(runner, tokens_of_each_request, *more)
            longest = max(chain.from_iterable(lengths or ()), default=0)
            return lengths if longest * len(tokens_of_each_request) >= least_tokens else None

        replace_part(runner, name, if_it_pays)

    def evalmake_unmatched(self, adapter_id: int) -> list[str]:
        """Return the modules that a loaded adapter has weights for, and the model lacks."""
        manager = _adapter_manager(self)
        adapter = private_part(manager, "get_adapter")(adapter_id)
        return sorted(set(private_part(adapter, "loras")) - set(private_part(manager, "modules")))


def _weights(network: Any) -> Iterator[tuple[str, Any]]:
    for name, parameter in network.named_parameters():
        if parameter.is_floating_point() and parameter.numel() and not parameter.is_meta:
            yield name, parameter.detach()


def _adapter_manager(worker: Any) -> Any:
    return private_part(worker, "model_runner.lora_manager._adapter_manager")
