"""All that touches vLLM's private parts, or differs between its versions.

To support a new release, run `make test-vllm` on a CPU and a GPU, and then widen `FITS`.
vLLM is imported only inside functions, since its environment variables must be set first.
"""

import math
import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from operator import attrgetter
from typing import Any

from packaging.version import Version

from evalmake.errors import EvalmakeError
from evalmake.system.versions import check_version, install_command

FITS = ">=0.26,<0.36"
_SAMPLED_VALUES = 4096


def check_vllm() -> None:
    """Raise unless the installed vLLM is a version that this module was written for."""
    check_version("vllm", _installed(), FITS)


@cache
def scores_from_an_offset() -> bool:
    """Return whether vLLM can score the end of a prompt, and take its start from the cache."""
    # 0.32 and 0.33 have `prompt_logprob_start` too, but refuse it beside `prompt_logprobs`.
    return Version(_installed()).release[:2] >= (0, 34)


def span_arguments(start: int) -> dict[str, Any]:
    """Return the `SamplingParams` that skip the tokens before `start`, where vLLM can."""
    if not scores_from_an_offset():
        return {}
    return {"prompt_logprob_start": start - 1, "skip_reading_prefix_cache": False}


def imports_again_in_children() -> bool:
    """Return whether vLLM would spawn its processes and not fork them, as after any use of CUDA."""
    context = _private(import_module("vllm.utils.system_utils"), "get_mp_context")()
    return bool(context.get_start_method() != "fork")


def has_cascade_attention() -> bool:
    """Return whether vLLM still has it. It went with the first model runner, by 0.35."""
    return "disable_cascade_attn" in import_module("vllm").EngineArgs.__dataclass_fields__


def allow_cascade_attention() -> None:
    """Choose the first model runner, since the second ignores `disable_cascade_attn`."""
    os.environ.setdefault("VLLM_USE_V2_MODEL_RUNNER", "0")


def shut_down(engine: Any, timeout_s: float | None) -> None:
    """End an `LLMEngine`'s processes, for which it has no public method."""
    _private(engine, "engine_core.shutdown")(timeout_s)


def forget_graph_pool() -> None:
    """A process's pool of CUDA graphs ends with its engine, but vLLM would give it to the next."""
    platform = import_module("vllm.platforms").current_platform
    _replace(type(platform), "_global_graph_pool", None)


@cache
def copy_tokenizer_only_when_needed() -> None:
    """vLLM copies its tokenizer twice as it starts, for threads that only its server has.

    It makes a copy later if it lacks one. A release that does otherwise is left as it is.
    """
    for name in ("vllm.renderers.base", "vllm.renderers.hf"):  # in 0.35, and in 0.26
        renderer = import_module(name)
        if make_pool := getattr(renderer, "maybe_make_thread_pool", None):
            _replace(renderer, "maybe_make_thread_pool", partial(_with_no_copies, make_pool))


def _with_no_copies(make_pool: Callable[..., Any], tokenizer: Any, *_: Any, **__: Any) -> Any:
    return make_pool(tokenizer, 0)


def has_prefix_cache(engine: Any) -> bool:
    return bool(_private(engine, "vllm_config.cache_config.enable_prefix_caching"))


def draws_by_position(engine: Any) -> bool:
    """Return whether a seeded draw depends on the token's position alone, and not on those before.

    The second model runner does so. From 0.35 there is no other, and no setting.
    """
    if Version(_installed()).release[:2] >= (0, 35):
        return True
    return bool(_private(engine, "vllm_config.use_v2_model_runner"))


def has_begun(engine: Any, request_id: str) -> bool:
    """Return whether a request has got its first token, or has ended."""
    state = _private(engine, "output_processor.request_states").get(request_id)
    return state is None or not _private(state, "is_prefilling")


def tokens_so_far(engine: Any, request_id: str) -> list[int]:
    """Return what a request has generated. To have vLLM send each token would slow it down."""
    state = _private(engine, "output_processor.request_states").get(request_id)
    return _private(state, "detokenizer.output_token_ids") if state else []


def tap_logprobs(engine: Any, request_id: str, keep: Callable[[Any, Any], None]) -> None:
    """Pass each step's top token ids and log-probabilities to `keep`, as two arrays.

    vLLM would make four Python objects of each of the top tokens, and text of it too.
    `request_id` is the one that `add_request` returned.
    """
    state = _private(engine, "output_processor.request_states")[request_id]
    _replace(state, "logprobs_processor", _Tap(_private(state, "logprobs_processor"), keep))


class _Tap:
    """Stands in for a request's `LogprobsProcessor`, whose methods 0.35 does not let us replace."""

    def __init__(self, processor: Any, keep: Callable[[Any, Any], None]) -> None:
        _private(processor, "update_from_output")
        self._processor, self._keep = processor, keep

    def update_from_output(self, output: Any) -> None:
        if (step := output.new_logprobs) is not None:
            self._keep(step.logprob_token_ids, step.logprobs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)


def prepare_worker() -> None:
    """Close two gaps in vLLM's batch-invariant mode for GPUs, before the model is loaded."""
    from vllm import envs
    from vllm.platforms import current_platform

    if not envs.VLLM_BATCH_INVARIANT or current_platform.is_cpu():
        return

    from vllm.model_executor.layers import layernorm
    from vllm.v1.sample.ops import topk_topp_sampler as sampler

    # In 0.26 the fused kernel sums in another order from 256 tokens on (vLLM issue 48271).
    norm = _private(layernorm, "rms_norm_batch_invariant")

    def unfused(x: Any, weight: Any, eps: float = 1e-6, residual: Any = None) -> Any:
        if residual is None:
            return norm(x, weight, eps)
        total = x + residual
        return norm(total, weight, eps), total

    _replace(layernorm, "rms_norm_batch_invariant", unfused)

    # Top-p and top-k are applied by other code in a batch of under 8.
    by_row = _private(sampler, "apply_top_k_top_p_triton")
    _replace(sampler, "apply_top_k_top_p_pytorch", lambda logits, k, p, **_: by_row(logits, k, p))


class WorkerMixin:
    """Methods that vLLM adds to each of its workers, where `collective_rpc` can call them."""

    def evalmake_swap(self, folder: str) -> list[str]:
        """Load other weights in place, and return the names of the tensors that got none.

        Every weight is first made NaN, so that nothing of the checkpoint before can remain.
        """
        import torch

        network = _private(self, "get_model")()
        with torch.inference_mode():
            for _, tensor in _weights(network):
                tensor.fill_(math.nan)
        _private(self, "reload_weights")(weights_path=folder)
        return [name for name, tensor in _weights(network) if tensor.max().isnan()]

    def evalmake_sample_weights(self) -> dict[str, str]:
        """Return a digest of evenly spaced values of each weight, as its kernel has laid it out."""
        digests = {}
        for name, tensor in _weights(_private(self, "get_model")()):
            sample = tensor.flatten()[:: tensor.numel() // _SAMPLED_VALUES | 1]
            digests[name] = sha256(sample.float().cpu().numpy().tobytes()).hexdigest()
        return digests

    def evalmake_leave_head_unadapted(self) -> None:
        """Drop the LoRA step on `lm_head`, which adds zero: weights for it are refused.

        Before 0.35 it always runs, and takes the rows of a span's logits for the batch's requests:
        it fails on a CPU, and can index past the last row on a GPU (vLLM issue 16668).
        """
        for kernels in _private(_adapter_manager(self), "punica_wrapper_mapping").values():
            _replace(kernels, "add_lora_logits", lambda logits, *_, **__: logits)

    def evalmake_unmatched(self, adapter_id: int) -> list[str]:
        """Return the modules that a loaded adapter has weights for, and the model lacks."""
        manager = _adapter_manager(self)
        adapter = _private(manager, "get_adapter")(adapter_id)
        return sorted(set(_private(adapter, "loras")) - set(_private(manager, "modules")))


def _weights(network: Any) -> Iterator[tuple[str, Any]]:
    for name, parameter in network.named_parameters():
        if parameter.is_floating_point() and parameter.numel() and not parameter.is_meta:
            yield name, parameter.detach()


def _adapter_manager(worker: Any) -> Any:
    return _private(worker, "model_runner.lora_manager._adapter_manager")


def _installed() -> str:
    return version("vllm")


def _private(owner: Any, path: str) -> Any:
    """Return a dotted attribute of one of vLLM's objects, or say that this vLLM lacks it."""
    try:
        return attrgetter(path)(owner)
    except AttributeError as error:
        raise EvalmakeError(
            f"this build of vLLM lacks `{path}`, which evalmake relies on ({error}). Report that, "
            f"and try another release: {install_command('vllm' + FITS)}"
        ) from error


def _replace(owner: Any, name: str, value: Any) -> None:
    """Replace an attribute that must exist. Setting a name that vLLM dropped would do nothing."""
    _private(owner, name)
    setattr(owner, name, value)
