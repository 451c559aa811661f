"""evalmake beside lm-eval, as whole processes, on the same prompts and with warm caches.

    python benchmarks/against_lm_eval.py --warm gsm8k mmlu sweep lora    # on a GPU, with vLLM
    python benchmarks/against_lm_eval.py gsm8k mmlu sweep lora
    python benchmarks/against_lm_eval.py cpu

`--warm` only writes the checkpoints, and fills the bytecode and compile caches of both.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from contenders import Evalmake, LmEval, stage_seconds
from inputs import DATA, WORK, adapter, checkpoint, rows, write_rows
from timing import timed

SMOL = "HuggingFaceTB/SmolLM2-135M"
CHECKPOINTS, ADAPTERS, ADAPTERS_TIMED = 4, 8, 2


def gsm8k_task(**more):
    files = {name: str(DATA / f"gsm8k/{name}.jsonl.xz") for name in ("test", "train_first_500")}
    return {"gsm8k": {"data": files["test"], "fewshot": {"data": files["train_first_500"]}} | more}


def mmlu_task(every):
    data = write_rows(WORK / f"mmlu-{every}.jsonl", rows("mmlu/test")[::every])
    return {"mmlu": {"data": data, "fewshot": {"data": str(DATA / "mmlu/dev.jsonl.xz")}}}


def show(work, ours_s, theirs_s, **more):
    figures = {"evalmake_s": round(ours_s, 1), "lm_eval_s": round(theirs_s, 1)}
    print(
        json.dumps({"work": work, "ratio": round(theirs_s / ours_s, 2)} | figures | more),
        flush=True,
    )


def profile(ours, run):
    columns = ("start_s", "generate_s", "output_tokens")
    return stage_seconds(run) | {name: round(ours.usage(name), 1) for name in columns}


def warm(works):
    """Each engine that will be timed, a few at once to fit 80 GB. Small caches change no kernel."""
    asked = [{"prompt": "Question: Why?\nAnswer:", "target": "1"}]
    models = {
        "gsm8k": ["8b-0"],
        "mmlu": ["8b-0"],
        "sweep": [f"1b-{n}" for n in range(CHECKPOINTS)],
        "lora": [f"1b-lora-{n}" for n in range(ADAPTERS)],
    }
    WORK.mkdir(parents=True, exist_ok=True)
    timed("benchmarks.inputs", *(name for work in works for name in models[work]), folder=WORK)

    def small(gigabytes):
        return {"kv_cache_memory_bytes": gigabytes << 30, "gpu_memory_utilization": 0.05}

    def theirs(name):
        lora = {"lora_local_path": WORK / "models" / name} if "lora" in name else {}
        base = checkpoint(name.partition("-")[0])
        LmEval(f"warm-{name}", asked, 4).run("vllm", base, **small(1), **lora)

    def ours(shape):
        for work in (work for work in works if models[work][0].startswith(shape)):
            options = small(5) | ({"max_loras": ADAPTERS} if work == "lora" else {})
            model = {"path": str(WORK / "models" / models[work][0]), "options": options}
            tasks = mmlu_task(7) if work == "mmlu" else gsm8k_task()
            Evalmake(f"warm-{work}", {"m": model}, tasks).run()

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(theirs, name) for name in {models[work][0] for work in works}]
        for run in [*runs, *(pool.submit(ours, shape) for shape in ("8b", "1b"))]:
            run.result()


def gsm8k():
    ours = Evalmake("gsm8k", {"m": str(checkpoint("8b"))}, gsm8k_task())
    first, theirs = ours.run("--printshellcmds"), LmEval("gsm8k", ours.samples("gsm8k"), 256)
    cached = "vllm", checkpoint("8b"), "--use_cache", "cache"
    peer = theirs.run(*cached)
    show(
        "gsm8k",
        first.wall_s,
        peer.wall_s,
        **profile(ours, first),
        lm_eval_start_s=peer.first("Building contexts"),
    )
    ours.config["tasks"]["gsm8k"]["scorer"] = "exact"
    theirs.task["metric_list"][0]["ignore_case"] = True
    again = ours.run("--printshellcmds")
    show("another scorer", again.wall_s, theirs.run(*cached).wall_s, **stage_seconds(again))


def mmlu():
    ours = Evalmake("mmlu", {"m": str(checkpoint("8b"))}, mmlu_task(7))
    run = ours.run("--printshellcmds")
    peer = LmEval("mmlu", ours.samples("mmlu")).run("vllm", checkpoint("8b"))
    show("mmlu", run.wall_s, peer.wall_s, **profile(ours, run))
    requests_s = peer.last("Running loglikelihood") - peer.first("Running loglikelihood")
    show("mmlu, requests alone", ours.usage("generate_s"), requests_s)


def sweep():
    folders = [checkpoint("1b", n) for n in range(CHECKPOINTS)]
    ours = Evalmake("sweep", {folder.name: str(folder) for folder in folders}, gsm8k_task())
    run, theirs = ours.run("--printshellcmds"), LmEval("sweep", ours.samples("gsm8k"), 256)
    each_s = [theirs.run("vllm", folder).wall_s for folder in folders]
    show("sweep", run.wall_s, sum(each_s), **profile(ours, run), lm_eval_runs_s=each_s)


def lora():
    folders = [adapter("1b", n) for n in range(ADAPTERS)]
    ours = Evalmake("lora", {folder.name: str(folder) for folder in folders}, gsm8k_task())
    run, theirs = ours.run("--printshellcmds"), LmEval("lora", ours.samples("gsm8k"), 256)
    timed_runs = (
        theirs.run("vllm", checkpoint("1b"), lora_local_path=f) for f in folders[:ADAPTERS_TIMED]
    )
    each_s = [peer.wall_s for peer in timed_runs]
    total_s = sum(each_s) * ADAPTERS / ADAPTERS_TIMED
    show("lora", run.wall_s, total_s, **profile(ours, run), lm_eval_runs_s=each_s)


def cpu():
    """The transformers engine beside lm-eval's `hf`, on a real model in float32."""
    model = {"m": {"path": SMOL, "engine": "transformers", "dtype": "float32"}}
    generation = gsm8k_task(limit=32, sampling={"max_tokens": 64})
    Evalmake("warm", model, gsm8k_task(limit=1, sampling={"max_tokens": 1})).run()
    subject = mmlu_task(1)
    subject["mmlu"]["limit"] = 100
    for name, task, max_tokens in (("gsm8k", generation, 64), ("mmlu", subject, None)):
        ours = Evalmake(f"cpu-{name}", model, task)
        run, theirs = (
            ours.run("--printshellcmds"),
            LmEval(f"cpu-{name}", ours.samples(name), max_tokens),
        )
        peer = theirs.run("hf", SMOL, "--device", "cpu", dtype="float32")
        show(f"{name} on a CPU", run.wall_s, peer.wall_s, **profile(ours, run))


if __name__ == "__main__":
    known = {work.__name__: work for work in (gsm8k, mmlu, sweep, lora, cpu)}
    words = [word for word in sys.argv[1:] if word != "--warm"]
    if not words or set(words) - known.keys():
        sys.exit(__doc__)
    if "--warm" in sys.argv:
        warm(words)
    else:
        for word in words:
            known[word]()
