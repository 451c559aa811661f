"""What differs between vLLM's versions, or needs its private parts, in the engine's own process.

`compat_worker.py` does the same in vLLM's workers. vLLM is imported only inside functions, since
its environment variables must be set first.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

from packaging.version import Version

from evalmake.engines.vllm.private_parts import FITS, private_part, replace_part
from evalmake.system.versions import check_version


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
    context = private_part(import_module("vllm.utils.system_utils"), "get_mp_context")()
    return bool(context.get_start_method() != "fork")


def has_cascade_attention() -> bool:
    """Return whether vLLM still has it. It went with the first model runner, by 0.35."""
    return "disable_cascade_attn" in import_module("vllm").EngineArgs.__dataclass_fields__


def allow_cascade_attention() -> None:
    """Choose the first model runner, since the second ignores `disable_cascade_attn`."""
    os.environ.setdefault("VLLM_USE_V2_MODEL_RUNNER", "0")


def shut_down(engine: Any, timeout_s: float | None) -> None:
    """End an `LLMEngine`'s processes, for which it has no public method."""
    private_part(engine, "engine_core.shutdown")(timeout_s)


def forget_graph_pool() -> None:
    """A process's pool of CUDA graphs ends with its engine, but vLLM would give it to the next."""
    platform = import_module("vllm.platforms").current_platform
    replace_part(type(platform), "_global_graph_pool", None)


@cache
def copy_tokenizer_only_when_needed() -> None:
    """vLLM copies its tokenizer twice as it starts, for threads that only its server has.

    It makes a copy later if it lacks one. A release that does otherwise is left as it is.
    """
    for name in ("vllm.renderers.base", "vllm.renderers.hf"):  # in 0.35, and in 0.26
        renderer = import_module(name)
        if make_pool := getattr(renderer, "maybe_make_thread_pool", None):
            replace_part(renderer, "maybe_make_thread_pool", partial(_with_no_copies, make_pool))


def _with_no_copies(make_pool: Callable[..., Any], tokenizer: Any, *_: Any, **__: Any) -> Any:
    return make_pool(tokenizer, 0)


def has_prefix_cache(engine: Any) -> bool:
    return bool(private_part(engine, "vllm_config.cache_config.enable_prefix_caching"))


def draws_by_position(engine: Any) -> bool:
    """Return whether a seeded draw depends on the token's position alone, and not on those before.

    The second model runner does so. From 0.35 there is no other, and no setting.
    """
    if Version(_installed()).release[:2] >= (0, 35):
        return True
    return bool(private_part(engine, "vllm_config.use_v2_model_runner"))


def has_begun(engine: Any, request_id: str) -> bool:
    """Return whether a request has got its first token, or has ended."""
    state = private_part(engine, "output_processor.request_states").get(request_id)
    return state is None or not private_part(state, "is_prefilling")


def tokens_so_far(engine: Any, request_id: str) -> list[int]:
    """Return what a request has generated. To have vLLM send each token would slow it down."""
    state = private_part(engine, "output_processor.request_states").get(request_id)
    return private_part(state, "detokenizer.output_token_ids") if state else []


def tap_logprobs(engine: Any, request_id: str, keep: Callable[[Any, Any], None]) -> None:
    """Pass each step's top token ids and log-probabilities to `keep`, as two arrays.

    vLLM would make four Python objects of each of the top tokens, and text of it too.
    `request_id` is the one that `add_request` returned.
    """
    state = private_part(engine, "output_processor.request_states")[request_id]
    replace_part(state, "logprobs_processor", _Tap(private_part(state, "logprobs_processor"), keep))


class _Tap:
    """Stands in for a request's `LogprobsProcessor`, whose methods 0.35 does not let us replace."""

    def __init__(self, processor: Any, keep: Callable[[Any, Any], None]) -> None:
        private_part(processor, "update_from_output")
        self._processor, self._keep = processor, keep

    def update_from_output(self, output: Any) -> None:
        if (step := output.new_logprobs) is not None:
            self._keep(step.logprob_token_ids, step.logprobs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)


def _installed() -> str:
    return version("vllm")
