"""How vLLM is started for a workload. A user's `options` win over all of it."""

import math
import os
import sys
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from evalmake.engines.interface import MAX_ADAPTERS, Workload
from evalmake.engines.vllm import compat
from evalmake.engines.vllm.compile_cache import choose_compile_cache
from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.resolved import ResolvedModel

MAX_TOKEN_IDS = 128  # in one `logprob_token_ids`
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_ADAPTERS_IN_A_BATCH = 8
# docs/engine-settings.md has the measurements behind these thresholds.
_COMPILE_ABOVE_S = 600
_SECOND_IMPORT_ABOVE_S = 40
_SECOND_PROCESS_ABOVE_S = 3
# Of a shared prefix, what one layer would read in one step.
CASCADE_FROM_BYTES = 8 << 30
# A batch is padded to the next of these, and the padding is multiplied like any other token.
GRAPH_SIZES = (1, 2, 4, 8, 16, 32, 64, 96, 128, 192, *range(256, 2049, 128))
_LARGE_GPU_BYTES = 70 << 30
_SHORT_TOKENS = 2048
_KEPT_CONTEXT = 8192  # so that the next task seldom needs a new engine
_MOST_SCORED_AT_ONCE = 4096  # tokens
_IDLE_GPU_SHARE = 0.98  # of its memory that is free
# For each step of `Savings`: the most sequences and tokens in a batch.
_SMALLER_BATCHES = {1: (256, 2048), 2: (32, 512)}
_HEADROOM_STEP = 0.07
_LONGEST_SOCKET_FOLDER = 70  # A socket's path has at most 107 bytes, and vLLM adds 37.
_COMPILATION_OPTIONS = frozenset({"enforce_eager", "compilation_config"})
# The arguments that limit what an engine can be asked, each with what it is a limit on.
_LIMITS = {
    "max_model_len": "requests this long",
    "max_logprobs": "so many log-probabilities",
    "max_lora_rank": "adapters of this rank",
    "max_cpu_loras": "so many adapters",
}


def set_environment(deterministic: bool) -> None:
    """Set the environment variables that vLLM reads as it is imported."""
    choose_compile_cache()
    os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1")
    os.environ["VLLM_BATCH_INVARIANT"] = "1" if deterministic else "0"
    # Arrays above this size follow a message as parts of their own. vLLM 0.26 then writes the next
    # step's message over one that it is still sending, and answers get the wrong tokens.
    os.environ["VLLM_MSGPACK_ZERO_COPY_THRESHOLD"] = str(sys.maxsize)
    os.environ.setdefault("TRITON_F32_DEFAULT", "ieee")  # or attention in float32 keeps 10 bits
    os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    if len(os.fsencode(gettempdir())) > _LONGEST_SOCKET_FOLDER:
        os.environ.setdefault("VLLM_RPC_BASE_PATH", "/tmp")


def leave_batch_invariant_mode() -> None:
    """vLLM refuses that mode on a CPU, where `engine_arguments` runs one request at a time."""
    os.environ["VLLM_BATCH_INVARIANT"] = "0"


def choose_processes(workload: Workload, on_cpu: bool, imports_again: bool) -> None:
    """Choose between one process, which starts sooner, and two, which keep a GPU busier.

    `imports_again` says that the second would not inherit the first's imports.
    """
    least_s = _SECOND_IMPORT_ABOVE_S if imports_again else _SECOND_PROCESS_ABOVE_S
    two = not on_cpu and (workload.seconds > least_s or workload.is_kept)
    os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", str(int(two)))


def engine_arguments(
    model: ResolvedModel, workload: Workload, gpu_bytes: int, free_share: float = 1.0
) -> dict[str, Any]:
    """Return the arguments of `vllm.LLM`.

    `gpu_bytes` is the memory of one GPU, or 0 on a CPU. `free_share` is how much of that is free.
    """
    on_cpu = not gpu_bytes
    arguments: dict[str, Any] = {
        "model": model.folders.weights,
        "tokenizer": model.folders.tokenizer,
        "dtype": model.dtype,
        "quantization": model.quantization,
        "trust_remote_code": model.trust_remote_code,
        "tensor_parallel_size": model.gpus,
        **_formats(model),
        "generation_config": "vllm",
        "worker_extension_cls": "evalmake.engines.vllm.worker.WorkerMixin",
        "use_tqdm_on_load": False,
        "seed": 0,
        "max_logprobs": max(workload.top_logprobs, MAX_TOKEN_IDS),
    }
    if model.multimodal:  # Its other parts would take memory, and need their processors' files.
        arguments["language_model_only"] = True
    if not on_cpu:
        batch = model.options.get("max_num_seqs") or _batch_size(model, workload, gpu_bytes)
        arguments["max_num_seqs"] = batch
        if workload.is_kept:  # A CPU's worker has no such mode, and sleeps with its memory.
            arguments["enable_sleep_mode"] = True
        if _cascade_pays(model, workload):
            arguments["disable_cascade_attn"] = False
    if not _COMPILATION_OPTIONS & model.options.keys():
        arguments |= {"enforce_eager": True} if on_cpu else _compilation(model, workload, batch)
    if on_cpu:
        arguments["kv_cache_memory_bytes"] = 2 << 30  # It would take nearly all the RAM.
    else:
        arguments |= _memory(model, workload, batch, free_share)
    arguments |= model.options
    arguments["max_model_len"] = _context(model, workload)
    if workload.adapters:
        arguments |= _lora(model, workload)
    if on_cpu and model.deterministic:  # There is no batch-invariant mode, so there is no batch.
        arguments |= {"max_num_seqs": 1, "enable_prefix_caching": False}
        arguments["max_num_batched_tokens"] = arguments["max_model_len"]
    return arguments


def what_is_lacking(
    model: ResolvedModel, started: Workload, wanted: Workload, gpu_bytes: int
) -> str | None:
    """Return what an engine that was started for one workload lacks for another, if anything."""
    has, needs = (engine_arguments(model, each, gpu_bytes) for each in (started, wanted))
    for name, lack in _LIMITS.items():
        if needs.get(name, 0) > has.get(name, 0):
            return lack
    if gpu_bytes and wanted.scores_spans and not started.scores_spans:
        return "likelihoods of several tokens"
    if has.get("disable_cascade_attn", True) and not needs.get("disable_cascade_attn", True):
        return "a long shared prefix"
    if wanted.savings.batch > started.savings.batch:
        return "such small batches"
    if _is_compiled(needs) and not _is_compiled(has):
        return "work that is long enough to compile for"
    return None


def cascade_from_tokens(model: ResolvedModel) -> float:
    """Return the least shared prefix, times the requests in a step, for cascade attention."""
    token_bytes = model.cache_bytes_in_layer / model.gpus
    return CASCADE_FROM_BYTES / token_bytes if token_bytes else math.inf


def _is_compiled(arguments: dict[str, Any]) -> bool:
    config = arguments.get("compilation_config")
    is_off = isinstance(config, dict) and config.get("mode") == 0
    return not (is_off or arguments.get("enforce_eager"))


def _cascade_pays(model: ResolvedModel, workload: Workload) -> bool:
    """Cascade attention reads a shared prefix once in a step, but such a step has no CUDA graph.

    Two adapters in a batch share no cached prefix, and batch-invariant mode has no cascade.
    """
    if model.deterministic or model.recurrent or workload.adapters > 1:
        return False
    return workload.shared_tokens >= cascade_from_tokens(model) and compat.has_cascade_attention()


def _formats(model: ResolvedModel) -> dict[str, str]:
    """Name the files that were fingerprinted. vLLM would prefer Mistral's own, if it saw any."""
    if model.dummy_weights:
        return {"load_format": "dummy"}
    folder = Path(model.folders.weights)
    if any(map(files.is_mistral_format, files.weight_files(folder))):
        return {}
    has_own = files.matching(Path(model.folders.tokenizer), "tokenizer.json", "tokenizer.model")
    return {
        "load_format": "hf",
        "config_format": "hf",
        "tokenizer_mode": "hf" if has_own else "auto",
    }


def _memory(
    model: ResolvedModel, workload: Workload, batch: int, free_share: float
) -> dict[str, Any]:
    """Size the engine to the memory that is free. On an idle GPU, vLLM's defaults mostly do."""
    savings, limits, share = workload.savings, dict[str, Any](), 0.9
    if workload.scores_spans:
        # Each scored position takes a whole vocabulary of logits, which vLLM does not budget for.
        share = 0.8
        if _context(model, workload) > _MOST_SCORED_AT_ONCE:  # It scores a request at a time.
            limits["max_num_batched_tokens"] = _MOST_SCORED_AT_ONCE
    if savings.batch:
        limits["max_num_batched_tokens"] = max(_SMALLER_BATCHES[savings.batch][1], batch)
    is_idle = free_share > _IDLE_GPU_SHARE
    if workload.scores_spans or savings.headroom or not is_idle:
        share -= _HEADROOM_STEP * savings.headroom
        limits["gpu_memory_utilization"] = round(share * (1 if is_idle else free_share), 3)
    return limits


def _batch_size(model: ResolvedModel, workload: Workload, gpu_bytes: int) -> int:
    """Return `max_num_seqs`. Each step costs CPU time, so short answers go in larger steps."""
    is_short = workload.longest <= _SHORT_TOKENS or _cascade_pays(model, workload)
    wanted = 2048 if is_short else 1024
    # A recurrent layer keeps a large state for every place in the batch, used or not.
    if gpu_bytes < _LARGE_GPU_BYTES or model.recurrent:
        wanted = 256
    if steps := workload.savings.batch:
        wanted = min(wanted // 2, _SMALLER_BATCHES[steps][0])
    return int(min(wanted, model.options.get("max_num_batched_tokens", wanted)))


def _compilation(model: ResolvedModel, workload: Workload, batch: int) -> dict[str, Any]:
    """Choose the quickest of eager, CUDA graphs alone and compiled. Each rounds differently."""
    if workload.savings.batch == max(_SMALLER_BATCHES) and not model.deterministic:
        return {"enforce_eager": True}  # Graphs take memory too.
    # By itself vLLM has no graph for a batch of over 512.
    graphs = {"cudagraph_capture_sizes": [*(size for size in GRAPH_SIZES if size < batch), batch]}
    if workload.seconds > _COMPILE_ABOVE_S and not model.deterministic:
        return {"compilation_config": graphs}
    # Without compiling, the graphs are of decoding steps alone, and a likelihood has none.
    if workload.generates or workload.is_kept or model.deterministic:
        return {"compilation_config": graphs | {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY"}}
    return {"enforce_eager": True}


def _context(model: ResolvedModel, workload: Workload) -> int:
    """Return `max_model_len`: the power of two that fits, so compile caches are found again."""
    if model.deterministic or model.parts.get("long_rope"):
        return model.context
    least = _KEPT_CONTEXT if workload.is_kept and not workload.savings.batch else 2048
    return min(model.context, max(least, 1 << workload.longest.bit_length()))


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
