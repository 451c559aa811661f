"""How vLLM is started for a workload. A user's `options` win over all of it."""

import os
import re
from pathlib import Path
from typing import Any

from evalmake.engines.interface import MAX_ADAPTERS, Workload
from evalmake.engines.vllm.compile_cache import choose_compile_cache
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel

MAX_TOKEN_IDS = 128  # in one `logprob_token_ids`
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_ADAPTERS_IN_A_BATCH = 8
# Compiling pays for itself only on a long shard: see docs/performance.md.
_COMPILE_ABOVE_S = 600
_GRAPHS_ABOVE_S = 3
_GRAPH_SIZES = (1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1280, 1536, 2048)
_LARGE_GPU_BYTES = 70 << 30
_SHORT_TOKENS = 2048


def set_environment(model: ResolvedModel) -> None:
    """Set the environment variables that vLLM reads as it is imported."""
    choose_compile_cache()
    os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1")
    os.environ["VLLM_BATCH_INVARIANT"] = "1" if model.deterministic else "0"
    os.environ.setdefault("TRITON_F32_DEFAULT", "ieee")  # or attention in float32 keeps 10 bits
    os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")


def choose_processes(workload: Workload, on_cpu: bool) -> None:
    """Choose between one process, which starts sooner, and two, which keep a GPU busier."""
    two = not on_cpu and workload.seconds > _GRAPHS_ABOVE_S
    os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", str(int(two)))


def engine_arguments(model: ResolvedModel, workload: Workload, gpu_bytes: int) -> dict[str, Any]:
    """Return the arguments of `vllm.LLM`. `gpu_bytes` is the memory of one GPU, or 0 on a CPU."""
    on_cpu = not gpu_bytes
    arguments: dict[str, Any] = {
        "model": model.folders.weights,
        "tokenizer": model.folders.tokenizer,
        "dtype": model.dtype,
        "quantization": model.quantization,
        "trust_remote_code": model.trust_remote_code,
        "tensor_parallel_size": model.gpus,
        "load_format": "dummy" if model.dummy_weights else "auto",
        "generation_config": "vllm",
        "worker_extension_cls": "evalmake.engines.vllm.worker.WorkerMixin",
        "use_tqdm_on_load": False,
        "seed": 0,
        "max_logprobs": max(workload.top_logprobs, MAX_TOKEN_IDS),
    }
    if not on_cpu:
        batch = model.options.get("max_num_seqs") or _batch_size(model, workload, gpu_bytes)
        arguments["max_num_seqs"] = batch
    if not {"enforce_eager", "compilation_config"} & model.options.keys():
        arguments |= {"enforce_eager": True} if on_cpu else _compilation(model, workload, batch)
    if workload.scores_spans and not on_cpu:
        # Each scored position takes a whole vocabulary of logits, which vLLM does not budget for.
        arguments |= {"max_num_batched_tokens": 4096, "gpu_memory_utilization": 0.8}
    if on_cpu:
        arguments["kv_cache_memory_bytes"] = 2 << 30  # It would take nearly all the RAM.
    arguments |= model.options
    arguments["max_model_len"] = _context(model, workload)
    if workload.adapters:
        arguments |= _lora(model, workload)
    if on_cpu and model.deterministic:  # There is no batch-invariant mode, so there is no batch.
        arguments |= {"max_num_seqs": 1, "enable_prefix_caching": False}
        arguments["max_num_batched_tokens"] = arguments["max_model_len"]
    return arguments


def _batch_size(model: ResolvedModel, workload: Workload, gpu_bytes: int) -> int:
    """Return `max_num_seqs`. Each step costs CPU time, so short answers go in larger steps."""
    most = model.options.get("max_num_batched_tokens", 2048)
    if gpu_bytes < _LARGE_GPU_BYTES:
        return int(min(256, most))
    config = Path(model.folders.weights, "config.json")
    # A recurrent layer keeps a large state for every place in the batch, used or not.
    is_recurrent = config.exists() and re.search("mamba|linear_att|ssm", config.read_text("utf-8"))
    return int(min(2048 if workload.longest <= _SHORT_TOKENS and not is_recurrent else 1024, most))


def _compilation(model: ResolvedModel, workload: Workload, batch: int) -> dict[str, Any]:
    """Choose the quickest of eager, CUDA graphs alone and compiled. Each rounds differently."""
    if workload.seconds > _COMPILE_ABOVE_S and not model.deterministic:
        return {}
    # The graphs are of decoding steps, and a likelihood has none.
    if (workload.seconds > _GRAPHS_ABOVE_S and workload.generates) or model.deterministic:
        sizes = [*(size for size in _GRAPH_SIZES if size < batch), batch]
        graphs = {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY", "cudagraph_capture_sizes": sizes}
        return {"compilation_config": graphs}
    return {"enforce_eager": True}


def _context(model: ResolvedModel, workload: Workload) -> int:
    """Return `max_model_len`: the power of two that fits, so compile caches are found again."""
    if model.deterministic or model.parts.get("long_rope"):
        return model.context
    return min(model.context, max(2048, 1 << workload.longest.bit_length()))


def _lora(model: ResolvedModel, workload: Workload) -> dict[str, Any]:
    needed = max(workload.lora_rank, model.options.get("max_lora_rank", 0))
    if needed > _LORA_RANKS[-1]:
        raise EvalmakeError(f"vLLM takes adapters up to rank {_LORA_RANKS[-1]}, not {needed}")
    at_once = model.options.get("max_loras", min(workload.adapters, _ADAPTERS_IN_A_BATCH))
    return {
        "enable_lora": True,
        "max_lora_rank": next(rank for rank in _LORA_RANKS if rank >= needed),
        "max_loras": at_once,
        # An adapter that was dropped from memory would be read again, unverified.
        "max_cpu_loras": max(at_once, min(workload.adapters, MAX_ADAPTERS)),
    }
