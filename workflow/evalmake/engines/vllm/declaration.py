"""What evalmake knows about vLLM without importing it."""

from evalmake.bundle import ROOT
from evalmake.config.sampling import Sampling
from evalmake.engines.registry import OUT_OF_MEMORY, EngineInfo, Problem, Speed
from evalmake.store.requests import Decoding

_CITATION = r"""@inproceedings{kwon2023efficient,
  title = {Efficient Memory Management for Large Language Model Serving with {PagedAttention}},
  author = {Kwon, Woosuk and Li, Zhuohan and Zhuang, Siyuan and Sheng, Ying and others},
  booktitle = {Proceedings of the 29th Symposium on Operating Systems Principles},
  year = {2023}
}"""
_CRASH_SIGNS = ("enginedead", "engine core initialization failed", "worker proc", "workerproc")
_SMALL_CACHE_SIGNS = ("kv cache", "cache blocks")
_FAILURE_ADVICE = (
    (
        ("mamba cache",),
        "its recurrent layers have no room for so many sequences. Lower `options.max_num_seqs`",
    ),
    (
        ("free memory on device",),
        "the GPU is partly in use already. Free it, or lower `options.gpu_memory_utilization`",
    ),
    (
        _SMALL_CACHE_SIGNS,
        "the weights leave too little GPU memory for the context. Raise `gpus`, or lower "
        "`options.max_model_len` or `sampling.max_tokens`",
    ),
    (
        OUT_OF_MEMORY,
        "out of memory. Raise `gpus`, or lower `options.max_num_seqs`, "
        "`options.max_num_batched_tokens` or `options.gpu_memory_utilization`",
    ),
    (
        ("device string must not be empty", "failed to infer device"),
        "vLLM found no GPU. Run where there is one, or use `engine: transformers`",
    ),
    (
        _CRASH_SIGNS,
        "the engine died. If the system killed it, give the job more memory; if a GPU ran out, "
        "raise `gpus` or lower `options.gpu_memory_utilization`",
    ),
)


def _check_sampling(sampling: Sampling) -> Problem | None:
    if 0 < (sampling.temperature or 0) < 0.01:
        return "temperature", "vLLM would raise this to 0.01. Use 0, or at least 0.01"
    return None


def _why_not_continue(decoding: Decoding) -> str | None:
    """vLLM is given the beginning of an answer as part of the prompt, which these pass over."""
    if decoding.structured_outputs:
        return "a grammar would begin again in mid-answer"
    if decoding.presence_penalty or decoding.frequency_penalty:
        return "vLLM's presence and frequency penalties would forget the earlier tokens"
    return None


ENGINE = EngineInfo(
    start="evalmake.engines.vllm.engine:start",
    preload="evalmake.engines.vllm.engine:preload",
    speed=Speed(25.0, prompt=(2e-6, 3.5e-6), output=(1.5e-5, 5e-6)),  # on one Hopper GPU
    sampling_keys=frozenset(
        {
            *("max_tokens", "min_tokens", "stop", "keep_special_tokens", "logit_bias"),
            *("temperature", "top_p", "top_k", "min_p"),
            *("repetition_penalty", "presence_penalty", "frequency_penalty"),
            *("beams", "early_stopping", "length_penalty", "logprobs", "model_defaults"),
            "structured_outputs",
        }
    ),
    check_sampling=_check_sampling,
    why_not_continue=_why_not_continue,
    harmless_options=frozenset(
        {
            *("gpu_memory_utilization", "kv_cache_memory_bytes", "num_gpu_blocks_override"),
            *("block_size", "cpu_offload_gb", "swap_space", "max_loras", "max_cpu_loras"),
            *("max_model_len", "max_logprobs", "max_num_batched_tokens", "max_num_seqs"),
            *("async_scheduling", "enable_chunked_prefill", "enable_prefix_caching"),
            *("disable_custom_all_reduce", "distributed_executor_backend"),
            *("download_dir", "safetensors_load_strategy", "disable_log_stats", "use_tqdm_on_load"),
        }
    ),
    kernel_options=frozenset(
        {"enforce_eager", "compilation_config", "max_lora_rank", "enable_lora"}
    ),
    default_dtype="bfloat16",  # Its fast kernels need 16 bits.
    spare_positions=1,  # It insists on generating a token after the prompt.
    splits_attention_heads=True,
    fixes_rope_at_start=True,
    sized_at_start=True,
    can_sleep=True,
    failure_advice=_FAILURE_ADVICE,
    small_cache_signs=_SMALL_CACHE_SIGNS,
    crash_signs=_CRASH_SIGNS,
    conda_environment=ROOT / "envs" / "vllm.yaml",
    license="Apache-2.0",
    citation=_CITATION,
)
