"""lm-eval's own `mmlu` group, run by evalmake and by lm-eval: every 7th question, 5-shot.

    python benchmarks/lm_eval_mmlu.py          # 8B, on a GPU with vLLM
    python benchmarks/lm_eval_mmlu.py tiny     # a rehearsal on a CPU

Both are whole processes, on the same checkpoint. Untimed runs first fill the caches of bytecode,
kernels, tasks and data, so that neither pays for the other. lm-eval runs vLLM without compiling it,
which would gain little on prompts alone.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from against_lm_eval import compare, profile
from contenders import Evalmake
from hub_folders import by_subject, write_dataset
from inputs import DATA, WORK, checkpoint, rows, write_rows
from timing import timed

HOME = WORK / "lm-eval" / "own-mmlu"


def lm_eval(backend, options, *more):
    words = "--model", backend, "--tasks", "mmlu", "--num_fewshot", "5", *more
    given = ("--model_args", json.dumps(options)) if options else ()
    return timed("lm_eval", *words, *given, folder=HOME)


def main(shape="8b"):
    on_gpu = shape != "tiny"
    asked = rows("mmlu/test")[:: 7 if on_gpu else 97]
    write_dataset(HOME / "cais/mmlu", by_subject({"test": asked, "dev": rows("mmlu/dev")}))
    test, dev = write_rows(HOME / "test.jsonl", asked), str(DATA / "mmlu/dev.jsonl.xz")
    task = {"lm_eval": "mmlu", "splits": {"test": test, "dev": dev}, "fewshot": 5}
    path = str(WORK / "models" / f"{shape}-0")
    model = {"path": path} if on_gpu else {"path": path, "engine": "transformers"}
    plain = {"report": {"figures": False}}
    ours = Evalmake("own-mmlu", {"m": model}, {"mmlu": task}, **plain)

    with ThreadPoolExecutor() as pool:
        warming = [
            pool.submit(timed, "benchmarks.inputs", f"{shape}-0", folder=HOME),
            pool.submit(lm_eval, "dummy", {}, "--limit", "1"),
        ]
        for each in warming:
            each.result()
    Evalmake("own-mmlu-warm", {"m": model}, {"mmlu": task | {"limit": 1}}, **plain).run()

    run = ours.run("--printshellcmds")
    print(json.dumps({"evalmake_s": round(run.wall_s, 1)} | profile(ours, run)), flush=True)
    options = {"pretrained": str(checkpoint(shape))}
    if on_gpu:
        options |= {"max_model_len": 4096, "gpu_memory_utilization": 0.85, "enforce_eager": True}
    words = "--batch_size", "auto" if on_gpu else "1", "--output_path", "results"
    device = () if on_gpu else ("--device", "cpu")
    peer = lm_eval("vllm" if on_gpu else "hf", options, *words, *device)
    compare("lm_eval:mmlu", run.wall_s, peer.wall_s, questions=len(asked))
    written = (
        ours.folder / "results/lm_eval/m/mmlu/results.json",
        max(HOME.glob("results/*/results_*.json")),
    )
    results = [json.loads(file.read_text()) for file in written]
    print(json.dumps({"accuracies": [each["results"]["mmlu"]["acc,none"] for each in results]}))
    timed_on = sum(counts["effective"] for counts in results[1]["n-samples"].values())
    assert timed_on == len(asked), f"lm-eval was timed on {timed_on} questions"


if __name__ == "__main__":
    main(*sys.argv[1:])
