"""The measurements behind the thresholds in `engines/vllm/arguments.py` and `likelihoods.py`.

    python benchmarks/engine_choices.py --warm modes prefix      # fills the compile caches
    python benchmarks/engine_choices.py modes prefix cascade likelihoods

modes        eager, graphs and compiled, and one process against two: start and work, at 1B
prefix       questions after a long shared prefix, against bare vLLM, at 8B
cascade      cascade attention against none, for three prefixes and for uneven answers, at 8B
likelihoods  ARC's choices in one pass each, against token by token from the prefix cache, at 8B

vLLM is imported once, and each engine starts in a fork, so no start includes that import.
"""

import math
import multiprocessing
import os
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from evalmake.config.models import Weights
from evalmake.engines.interface import Workload, start_engine
from evalmake.engines.runner import run_without_store
from evalmake.engines.vllm import arguments, compat
from evalmake.engines.vllm.engine import preload
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import fingerprint
from evalmake.models.tokenizer import load_tokenizer
from evalmake.store.requests import Decoding, Failure, Request
from evalmake.system.imports import collect_seldom
from hub_folders import arc_questions
from inputs import REHEARSAL, WORK, asked_rows, checkpoint, gsm8k_prompts, rows
from timing import run_each, show, timed

IS_WARMING = "--warm" in sys.argv
TOKENS = 4 if REHEARSAL else 128  # in an answer
PREFIXES = (256, 512) if REHEARSAL else (704, 2048, 4000)
CONTEXT = 8192
# Workloads for which evalmake chooses each mode.
MODES = {
    "eager": Workload(2000, 30, generates=False),
    "graphs": Workload(2000, 30),
    "compiled": Workload(2000, math.inf),
}
SMALL = {"kv_cache_memory_bytes": 2 << 30, "gpu_memory_utilization": 0.05}  # to warm side by side


@cache
def model_of(shape):
    WORK.mkdir(parents=True, exist_ok=True)
    if not (WORK / "models" / f"{shape}-0/tokenizer.json").exists():
        timed("benchmarks.inputs", f"{shape}-0", folder=WORK)  # Here it would start CUDA.
    folder = str(checkpoint(shape))
    model = fingerprint(Weights(path=folder, engine="vllm"), Folders(folder, folder), False)
    return replace(model, options=SMALL if IS_WARMING else {})


def apart(function, *given):
    """Return a function's result from another process, whose end frees the GPU."""
    context = multiprocessing.get_context("spawn" if compat.imports_again_in_children() else "fork")
    with ProcessPoolExecutor(1, context, os.dup2, (2, 1)) as pool:  # vLLM logs to stdout.
        return pool.submit(function, *given).result()


def generations(prompts, tokens):
    """With no end token, so that all contenders generate as much. `tokens` may be one for each."""
    lengths = np.broadcast_to(tokens, len(prompts))
    return [
        Request(str(number), ids, Decoding(max_tokens=int(lengths[number])))
        for number, ids in enumerate(prompts)
    ]


def answer(engine, requests):
    """Return the seconds that some requests take from an empty prefix cache, and their outcomes."""
    engine.llm.reset_prefix_cache()
    began = time.monotonic()
    outcomes = {event.key: event for event in run_without_store(engine, requests) if event}
    seconds = round(time.monotonic() - began, 2)
    failed = [each for each in outcomes.values() if isinstance(each, Failure)]
    assert len(outcomes) == len(requests) and not failed, failed[:1]
    return seconds, outcomes


def time_mode(model, mode, processes):
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = str(processes - 1)
    prompts = load_tokenizer(model)(gsm8k_prompts()).input_ids
    began = time.monotonic()
    with closing(start_engine(model, MODES[mode])) as engine:
        answer(engine, generations(prompts[:64], 2))
        figures = {"start_s": round(time.monotonic() - began, 1)}
        figures["imported_again"] = processes > 1 and compat.imports_again_in_children()
        for name, some in () if IS_WARMING else (("few_s", prompts[:32]), ("all_s", prompts)):
            figures[name] = answer(engine, generations(some, TOKENS))[0]
    return figures


def modes():
    found = {}
    for mode, processes in (*((mode, 2) for mode in MODES), ("graphs", 1)):
        figures = apart(time_mode, model_of("1b"), mode, 1 if REHEARSAL else processes)
        show(f"{mode}, in {processes} process(es)", **figures)
        found.setdefault(mode, figures)
    for simpler, faster in pairwise(MODES):
        extra_s = found[faster]["start_s"] - found[simpler]["start_s"]
        gains = {
            name: found[simpler][name] / found[faster][name] - 1 for name in ("few_s", "all_s")
        }
        even = {name: round(extra_s / gain) if gain > 0 else None for name, gain in gains.items()}
        show(f"{faster} beats {simpler} on work of this many of its own seconds", **even)


def after_prefix(model, length):
    tokenizer = load_tokenizer(model)
    shots = rows("gsm8k/train_first_500")[:60]
    text = "".join(f"Question: {row['question']}\nAnswer: {row['answer']}\n\n" for row in shots)
    start = tokenizer(text).input_ids[:length]
    assert len(start) == length
    asked = [f"\n\nQuestion: {row['question']}\nAnswer:" for row in asked_rows("gsm8k/test")]
    return [start + ids for ids in tokenizer(asked, add_special_tokens=False).input_ids]


def uneven(prompts):
    """Answers whose lengths have a long tail, as real ones do."""
    lengths = np.random.RandomState(0).lognormal(math.log(TOKENS / 2), 0.8, len(prompts))
    return generations(prompts, lengths.clip(1, 4 * TOKENS))


def time_prefixes(model, ways):
    """Return seconds by the work, and then by the way in which cascade attention was used.

    `ways` has the works to time in each way, on one engine. A work is "uneven" or a prefix's
    length. The shorter prefixes get shorter answers, since only their ratio is wanted.
    """
    longest = after_prefix(model, PREFIXES[-1])
    works = {n: generations(after_prefix(model, n), TOKENS // 2) for n in PREFIXES[:-1]}
    works |= {PREFIXES[-1]: generations(longest, TOKENS), "uneven": uneven(longest)}
    shared = 0 if "without" in ways else math.ceil(arguments.cascade_from_tokens(model))
    seconds, began = defaultdict(dict), time.monotonic()
    with closing(start_engine(model, Workload(CONTEXT - 1, 30, shared_tokens=shared))) as engine:
        answer(engine, generations(longest[:64], 2))
        seconds["start"][next(iter(ways))] = round(time.monotonic() - began, 1)
        for way, its_works in ways.items():
            if way == "in_every_step" and not REHEARSAL:
                engine.llm.collective_rpc("evalmake_limit_cascade", args=(0,))
            for work in its_works:
                seconds[work][way] = answer(engine, works[work])[0]
    return seconds


def time_bare_vllm(model):
    from vllm import LLM, SamplingParams

    options = model.options
    if REHEARSAL:
        os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
        options = SMALL | {"enforce_eager": True}
    llm = LLM(model.folders.weights, **options)
    prompts = [{"prompt_token_ids": ids} for ids in after_prefix(model, PREFIXES[-1])]
    for some, tokens in ((prompts[:64], 2), (prompts, TOKENS))[: 1 if IS_WARMING else 2]:
        llm.reset_prefix_cache()
        began = time.monotonic()
        settings = SamplingParams(temperature=0, max_tokens=tokens, ignore_eos=True)
        llm.generate(some, settings, use_tqdm=False)
        seconds = round(time.monotonic() - began, 2)
    compat.shut_down(llm.llm_engine, None)
    return seconds


def prefix():
    model, length = model_of("8b"), PREFIXES[-1]
    ours_s = apart(time_prefixes, model, {"as_chosen": [length]})[length]["as_chosen"]
    bare_s = apart(time_bare_vllm, model)
    speed = round(bare_s / ours_s, 2)
    show(f"against bare vLLM after {length} tokens", speed=speed, ours_s=ours_s, bare_s=bare_s)


def cascade():
    assert compat.has_cascade_attention() or REHEARSAL, "this vLLM has no cascade attention"
    model, works = model_of("8b"), [*PREFIXES, "uneven"]
    without = apart(time_prefixes, model, {"without": works})
    with_it = apart(time_prefixes, model, {"as_chosen": ["uneven"], "in_every_step": works})
    for work in without:
        by_way = without[work] | with_it[work]
        show(f"cascade attention: {work}", **{f"{way}_s": each for way, each in by_way.items()})


def choices(model, shots, questions):
    tokenizer, requests = load_tokenizer(model), []
    examples = "".join(
        f"Question: {row['question']}\nAnswer: {row['choices']['text'][0]}\n\n"
        for row in rows("arc_challenge/validation")[:shots]
    )
    for row in arc_questions()[:questions]:
        # Each context begins differently, as when examples are drawn for each question.
        text = (
            f"{row['id'][::-1]}\n{examples}" * bool(shots) + f"Question: {row['question']}\nAnswer:"
        )
        context = tokenizer(text).input_ids
        for choice in row["choices"]["text"]:
            tokens = context + tokenizer(f" {choice}", add_special_tokens=False).input_ids
            requests.append(Request(str(len(requests)), tokens, Decoding(start=len(context))))
    return requests


def time_likelihoods(model):
    """A vLLM that can score from an offset never goes token by token, so all three are one."""
    from evalmake.engines.vllm import likelihoods

    ways = {"as_chosen": likelihoods._PROBE_S, "one_pass": math.inf, "by_token": 0}
    workload, found = Workload(4000, 30, scores_spans=True, generates=False), {}
    with closing(start_engine(model, workload)) as engine:
        answer(engine, choices(model, 0, 16))
        for shots, questions in ((0, 400), (5, 200), (25, 64)):
            requests, figures, values = choices(model, shots, questions), {}, []
            for way, likelihoods._PROBE_S in ways.items():
                figures[f"{way}_s"], outcomes = answer(engine, requests)
                values.append([outcomes[request.key].logprob for request in requests])
            gap = max(max(each) - min(each) for each in zip(*values, strict=True))
            sizes = {"requests": len(requests), "tokens": sum(len(r.tokens) for r in requests)}
            found[shots] = figures | sizes | {"largest_difference": round(gap, 3)}
    return found


def likelihoods():
    for shots, figures in apart(time_likelihoods, model_of("8b")).items():
        show(f"ARC, {shots}-shot", **figures, from_an_offset=compat.scores_from_an_offset())


def warm(works):
    compiling = {
        "modes": [(time_mode, "1b", "compiled", 1 if REHEARSAL else 2)],
        # Cascade attention needs another model runner, which has its own kernels.
        "prefix": [(time_bare_vllm, "8b"), (time_prefixes, "1b", {"as_chosen": []})],
    }
    jobs = [job for work in works for job in compiling.get(work, [])]
    jobs = [(function, model_of(shape), *more) for function, shape, *more in jobs]
    for job in jobs:
        apart(*job)


if __name__ == "__main__":
    known = {work.__name__: work for work in (modes, prefix, cascade, likelihoods)}
    words = [word for word in sys.argv[1:] if word != "--warm"]
    if not words or set(words) - known.keys():
        sys.exit(__doc__)
    collect_seldom()
    began = time.monotonic()
    preload(False)
    import_s = round(time.monotonic() - began, 1)
    show("importing vLLM", seconds=import_s, can_fork=not compat.imports_again_in_children())
    if IS_WARMING:
        warm(words)
    else:
        run_each(known, words)
