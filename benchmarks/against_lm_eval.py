"""evalmake beside lm-eval, as whole processes, on the same prompts and with warm caches.

    python benchmarks/against_lm_eval.py --warm paper gsm8k mmlu sweep lora   # on a GPU, with vLLM
    python benchmarks/against_lm_eval.py [--brief] paper mmlu gsm8k scorer kept sweep lora
    python benchmarks/against_lm_eval.py cpu

`--warm` only writes the checkpoints, and fills the bytecode and compile caches of both.
`--brief` times lm-eval on one checkpoint and one adapter, and scales that up.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from statistics import fmean

from contenders import Evalmake, LmEval, run_lm_eval, stage_seconds
from evalmake.engines.vllm.arguments import GRAPH_SIZES
from hub_folders import lm_eval_mmlu, mmlu_questions, paper_tasks
from inputs import DATA, REHEARSAL, WORK, adapter, asked_rows, checkpoint, write_rows
from timing import run_each, show, timed

SMOL = "HuggingFaceTB/SmolLM2-135M"
IS_BRIEF = "--brief" in sys.argv
CHECKPOINTS, ADAPTERS = (2, 2) if REHEARSAL else (4, 8)
CHECKPOINTS_TIMED, ADAPTERS_TIMED = (1, 1) if IS_BRIEF else (CHECKPOINTS, 2)
MAX_TOKENS = 4 if REHEARSAL else 256
PAPER, MMLU = WORK / "lm-eval/paper", WORK / "lm-eval/mmlu"  # where lm-eval finds its datasets
TIMED_COLD = {}  # for each work: evalmake's project, and lm-eval's seconds with each setting
# vLLM's options, for lm-eval. The tuned ones are evalmake's own choices for such work: a large
# batch, no compiling, and CUDA graphs if there is any decoding.
EAGER = {"enforce_eager": True}
GRAPHS = {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY", "cudagraph_capture_sizes": GRAPH_SIZES}
TUNED = {"max_num_seqs": GRAPH_SIZES[-1], "compilation_config": GRAPHS}
SETTINGS = {"tuned": TUNED, "default": {}}


def gsm8k_task(**more):
    data = write_rows(WORK / "gsm8k.jsonl", asked_rows("gsm8k/test"))
    examples = {"data": str(DATA / "gsm8k/train_first_500.jsonl.xz")}
    short = {"sampling": {"max_tokens": MAX_TOKENS}} if REHEARSAL else {}
    return {"gsm8k": {"data": data, "fewshot": examples} | short | more}


def mmlu_task(questions):
    data = write_rows(WORK / "mmlu.jsonl", questions)
    return {"mmlu": {"data": data, "fewshot": {"data": str(DATA / "mmlu/dev.jsonl.xz")}}}


def compare(work, ours_s, theirs_s, **more):
    """`theirs_s` has lm-eval's seconds with each of its settings."""
    ratios = {setting: round(seconds / ours_s, 2) for setting, seconds in theirs_s.items()}
    peer = {setting: round(seconds, 1) for setting, seconds in theirs_s.items()}
    show(work, ratio=ratios, evalmake_s=round(ours_s, 1), lm_eval_s=peer, **more)


def compare_with_runs(work, ours, run, each_s, needed):
    """lm-eval needs a run for each model. If fewer were timed, their mean stands for the rest."""
    theirs_s = {setting: needed * fmean(each[setting] for each in each_s) for setting in each_s[0]}
    compare(work, run.wall_s, theirs_s, scaled=len(each_s) < needed, **profile(ours, run))


def with_each_setting(theirs, model, **options):
    """Run lm-eval on one model with each of `SETTINGS`, and return the seconds of each run."""
    return {
        setting: theirs.run("vllm", model, **options, **its_options).wall_s
        for setting, its_options in SETTINGS.items()
    }


def profile(ours, run):
    columns = ("start_s", "generate_s", "output_tokens")
    return stage_seconds(run) | {name: round(ours.usage(name), 1) for name in columns}


def show_agreement(work, our_results, their_folder, tasks):
    """Show both accuracies, once it is certain that lm-eval's last run had the same questions."""
    newest = max(their_folder.glob("results/*/results_*.json"), key=lambda file: file.name)
    theirs, accuracies = json.loads(newest.read_text()), {}
    for task in tasks:
        ours = json.loads((our_results / task / "results.json").read_text())
        for name, counts in ours["n-samples"].items():
            assert counts["effective"] == theirs["n-samples"][name]["effective"], name
        accuracies[task] = [each["results"][task]["acc,none"] for each in (ours, theirs)]
    show(f"{work}, accuracy here and in lm-eval", **accuracies)


def warm(works):
    """Each engine that will be timed, a few at once to fit 80 GB. Small caches change no kernel."""
    asked = [{"prompt": "Question: Why?\nAnswer:", "target": "1"}]
    checkpoints = [f"1b-{n}" for n in range(CHECKPOINTS)]
    models = dict.fromkeys(("gsm8k", "mmlu"), ("8b-0", "8b-1"))
    models |= dict.fromkeys(("sweep", "paper"), checkpoints)
    models["lora"] = [f"1b-lora-{n}" for n in range(ADAPTERS)]
    works = [work for work in works if work in models]
    WORK.mkdir(parents=True, exist_ok=True)
    tasks = dict.fromkeys(("gsm8k", "sweep", "lora"), gsm8k_task())
    tasks |= {"paper": paper_tasks(PAPER), "mmlu": lm_eval_mmlu(MMLU)}

    def small(gigabytes):
        return {"kv_cache_memory_bytes": gigabytes << 30, "gpu_memory_utilization": 0.05}

    def theirs(name):
        lora = {"lora_local_path": WORK / "models" / name} if "lora" in name else {}
        base = checkpoint(name.partition("-")[0])
        with_each_setting(LmEval(f"warm-{name}", asked, 4), base, **small(1), **lora)

    def ours(shape):
        for work in (work for work in works if models[work][0].startswith(shape)):
            options = small(2) | ({"max_loras": ADAPTERS} if work == "lora" else {})
            model = {"path": str(WORK / "models" / models[work][0]), "options": options}
            limit = 700 if work == "lora" else 8  # LoRA's kernels differ with the batch's size.
            few = {name: task | {"limit": limit} for name, task in tasks[work].items()}
            Evalmake(f"warm-{work}", {"m": model}, few).run()

    with ThreadPoolExecutor() as pool:
        runs = []
        for work, folder in (("paper", PAPER), ("mmlu", MMLU)):
            if work in works:  # It has `datasets` convert each file.
                words = "--model", "dummy", "--tasks", ",".join(tasks[work]), "--limit", 1
                runs.append(pool.submit(timed, "lm_eval", *words, folder=folder))
        timed("benchmarks.inputs", *(name for work in works for name in models[work]), folder=WORK)
        runs += [pool.submit(theirs, name) for name in {models[work][0] for work in works}]
        for run in [*runs, *(pool.submit(ours, shape) for shape in ("8b", "1b"))]:
            run.result()


def paper():
    """Both run lm-eval's own tasks, as those define themselves."""
    folders, tasks = [checkpoint("1b", n) for n in range(CHECKPOINTS)], paper_tasks(PAPER)
    words = ["--tasks", ",".join(tasks), "--output_path", "results"]
    if REHEARSAL:
        tasks["gsm8k"]["sampling"] = {"max_tokens": MAX_TOKENS}
        words += ["--gen_kwargs", f"max_gen_toks={MAX_TOKENS}"]
    ours = Evalmake("paper", {folder.name: str(folder) for folder in folders}, tasks)
    run = ours.run("--printshellcmds")
    each_s = [
        {"tuned": run_lm_eval(PAPER, "vllm", folder, *words, **TUNED).wall_s}
        for folder in folders[:CHECKPOINTS_TIMED]
    ]
    compare_with_runs("paper", ours, run, each_s, CHECKPOINTS)
    results = ours.folder / "results/lm_eval" / folders[len(each_s) - 1].name
    show_agreement("paper", results, PAPER, tasks.keys() - {"gsm8k"})


def gsm8k():
    ours = Evalmake("gsm8k", {"m": str(checkpoint("8b"))}, gsm8k_task())
    run = ours.run("--printshellcmds")
    theirs = LmEval("gsm8k", ours.samples("gsm8k"), MAX_TOKENS)
    theirs_s = with_each_setting(theirs, checkpoint("8b"))
    compare("gsm8k", run.wall_s, theirs_s, **profile(ours, run))
    TIMED_COLD["gsm8k"] = ours, theirs_s


def scorer():
    """After `gsm8k`: the same with another scorer, when each has its cache.

    lm-eval's cache does not know which model answered, so its dummy model fills it at no cost.
    """
    assert "gsm8k" in TIMED_COLD, "name gsm8k before scorer"
    ours = copy(TIMED_COLD["gsm8k"][0])
    rescored = ours.config["tasks"]["gsm8k"] | {"scorer": "exact"}
    ours.config = ours.config | {"tasks": {"gsm8k": rescored}}
    theirs, cached = LmEval("scorer", ours.samples("gsm8k"), MAX_TOKENS), ("--use_cache", "cache")
    theirs.run("dummy", None, *cached)
    theirs.task["metric_list"][0]["ignore_case"] = True
    run, peer = ours.run("--printshellcmds"), theirs.run("vllm", checkpoint("8b"), *cached, **EAGER)
    assert any("Requests remaining: 0" in line for _, line in peer.lines), "lm-eval generated"
    assert not {"prepare", "generate"} & stage_seconds(run).keys(), "evalmake did more than score"
    compare("another scorer", run.wall_s, {"tuned": peer.wall_s}, **stage_seconds(run))


def mmlu():
    """lm-eval's own `mmlu` group, 5-shot. evalmake runs that, and then its built-in task."""
    model = {"m": str(checkpoint("8b"))}
    projects = {
        "lm_eval:mmlu": Evalmake("lm-eval-mmlu", model, lm_eval_mmlu(MMLU)),
        "mmlu": Evalmake("mmlu", model, mmlu_task(mmlu_questions())),
    }
    runs = {work: ours.run("--printshellcmds") for work, ours in projects.items()}
    words = "--tasks", "mmlu", "--num_fewshot", 5, "--output_path", "results"
    peer = run_lm_eval(MMLU, "vllm", checkpoint("8b"), *words, **EAGER)
    for work, run in runs.items():
        compare(work, run.wall_s, {"tuned": peer.wall_s}, **profile(projects[work], run))
    TIMED_COLD["mmlu"] = projects["mmlu"], {"tuned": peer.wall_s}
    requests_s = peer.last("Running loglikelihood") - peer.first("Running loglikelihood")
    compare("mmlu, requests alone", projects["mmlu"].usage("generate_s"), {"tuned": requests_s})
    show_agreement("mmlu", projects["lm_eval:mmlu"].folder / "results/lm_eval/m", MMLU, ["mmlu"])


def kept():
    """After `gsm8k` or `mmlu`: the same work, for a new checkpoint on an engine that is asleep."""
    assert TIMED_COLD, "name gsm8k or mmlu before kept"
    ours = Evalmake("kept", {"m": str(checkpoint("8b", 1))}, gsm8k_task(limit=2), keep_engine_min=5)
    try:
        ours.run()
        for work, (cold, theirs_s) in TIMED_COLD.items():
            ours.start_over()
            ours.config |= cold.config
            run = ours.run("--printshellcmds")
            assert [attempt["woke_engine"] for attempt in ours.attempts()] == [True], run.lines
            compare(f"{work}, on a kept engine", run.wall_s, theirs_s, **profile(ours, run))
    finally:
        ours.stop_engines()


def sweep():
    folders = [checkpoint("1b", n) for n in range(CHECKPOINTS)]
    ours = Evalmake("sweep", {folder.name: str(folder) for folder in folders}, gsm8k_task())
    run, theirs = ours.run("--printshellcmds"), LmEval("sweep", ours.samples("gsm8k"), MAX_TOKENS)
    each_s = [with_each_setting(theirs, folder) for folder in folders[:CHECKPOINTS_TIMED]]
    compare_with_runs("sweep", ours, run, each_s, CHECKPOINTS)


def lora():
    folders, base = [adapter("1b", n) for n in range(ADAPTERS)], checkpoint("1b")
    ours = Evalmake("lora", {folder.name: str(folder) for folder in folders}, gsm8k_task())
    run, theirs = ours.run("--printshellcmds"), LmEval("lora", ours.samples("gsm8k"), MAX_TOKENS)
    each_s = [with_each_setting(theirs, base, lora_local_path=f) for f in folders[:ADAPTERS_TIMED]]
    compare_with_runs("lora", ours, run, each_s, ADAPTERS)


def cpu():
    """The transformers engine beside lm-eval's `hf`, on a real model in float32."""
    model = {"m": {"path": SMOL, "engine": "transformers", "dtype": "float32"}}
    generation = gsm8k_task(limit=32, sampling={"max_tokens": 64})
    Evalmake("warm", model, gsm8k_task(limit=1, sampling={"max_tokens": 1})).run()
    subject = mmlu_task(asked_rows("mmlu/test"))
    subject["mmlu"]["limit"] = 100
    for name, task, max_tokens in (("gsm8k", generation, 64), ("mmlu", subject, None)):
        ours = Evalmake(f"cpu-{name}", model, task)
        run, theirs = (
            ours.run("--printshellcmds"),
            LmEval(f"cpu-{name}", ours.samples(name), max_tokens),
        )
        peer = theirs.run("hf", SMOL, "--device", "cpu", dtype="float32")
        compare(f"{name} on a CPU", run.wall_s, {"default": peer.wall_s}, **profile(ours, run))


if __name__ == "__main__":
    known = {work.__name__: work for work in (paper, gsm8k, scorer, mmlu, kept, sweep, lora, cpu)}
    words = [word for word in sys.argv[1:] if word not in ("--warm", "--brief")]
    if not words or set(words) - known.keys():
        sys.exit(__doc__)
    if "--warm" in sys.argv:
        warm(words)
    else:
        run_each(known, words)
