"""What long answers, kills and uneven jobs cost.

python benchmarks/long_answers.py memory uneven    # on a CPU
python benchmarks/long_answers.py kills            # on a GPU of 80 GB, with vLLM
python benchmarks/long_answers.py kills_on_cpu     # with vLLM's CPU build
"""

import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

from contenders import Evalmake
from evalmake.store.folder import Store
from evalmake.store.requests import Generation
from evalmake.store.writer import SegmentWriter
from evalmake.system.tables import read_table_rows
from inputs import CHECKOUT, WORK, checkpoint, write_rows
from scale import model, show, task

KILL_AFTER_S = 65  # of generating, so that one save has been made
TOKENS = 8000
REQUEST_S, SLOWER = 0.1, 5


def memory():
    """Peak memory, of the largest process. Scoring's records are made up."""
    folder = WORK / "long/model"
    shutil.copytree(checkpoint("tiny"), folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 65536}))
    models = {"m": model() | {"path": str(folder)}}
    rows = ({"id": n, "q": f"{n}:" + " word" * 30_000, "a": n} for n in range(32))
    data = write_rows(WORK / "long/prompts.jsonl", rows)
    for n in (1, 64):
        asked = task("long", 1, temperature=1.0, n=n) | {"data": data}
        run = Evalmake("long-prompts", models, {"t": asked}).run("plan")
        show(f"32 prompts of 30,000 tokens, n: {n}, up to the plan", peak_mb=round(run.peak_mb))
    for n in (1, 64):
        project = Evalmake("long-answers", models, {"t": task("t", 30, temperature=1.0, n=n)})
        project.run("plan")
        _add_long_answers(project)
        run = project.run("results/samples/m/t.parquet")
        show(f"scoring 30 x {n} answers of 100 KB", peak_mb=round(run.peak_mb))


def _add_long_answers(project):
    work = project.folder / "results/work"
    identity = json.loads((work / "render/m/t.json").read_bytes())["result"]["identity"]
    writer = SegmentWriter(Store(project.folder / ".evalmake/store"), identity, {})
    for number, row in enumerate(read_table_rows(work / "render/m/t.parquet", ["key"])):
        text = f"Try {number}. " + "Let me think again. " * 5000 + "The answer is 3."
        answer = Generation(row["key"].decode(), text, [*range(25_000)], "stop")
        writer.append(answer, {"engine": "none"})
    writer.close()


def uneven():
    """Four jobs, whose requests take a tenth of a second, but five times that in one of them."""
    count, faults = 1600, CHECKOUT / "tests/faults"
    small = model() | {"options": {"device": "cpu", "batch_size": 4}}
    asked = task("uneven", count, max_tokens=1)
    project = Evalmake("uneven", {"m": small}, {"t": asked}, shards={"count": 4})
    (project.folder / "slow").touch()
    (project.folder / "slow_job").write_text(str((SLOWER - 1) * REQUEST_S))
    paths = os.pathsep.join(filter(None, [str(faults), os.getenv("PYTHONPATH")]))
    os.environ.update(PYTHONPATH=paths, CUDA_VISIBLE_DEVICES="90,91,92,93", OMP_NUM_THREADS="1")
    project.run("--profile", CHECKOUT / "profiles/local-gpu", "--cores", "4")
    jobs = project.attempts()
    began = [job["updated"] - job["generate_s"] for job in jobs]
    paces = [job["requests"] / job["generate_s"] for job in jobs]
    # With perfect sharing all would end at once, each going at its pace from when it began.
    ideal_end = (count + sum(map(float.__mul__, paces, began))) / sum(paces)
    ratio = (max(job["updated"] for job in jobs) - min(began)) / (ideal_end - min(began))
    done = sorted(job["requests"] for job in jobs)
    slower = max(paces) / min(paces)
    show("uneven", times_the_ideal=ratio, slower=slower, requests=done, twice=sum(done) - count)


def kills():
    """The same long answers twice, side by side. One of the two jobs is killed twice."""
    whole = {"kv_cache_memory_bytes": 9 << 30, "gpu_memory_utilization": 0.05}
    slow = whole | {"kv_cache_memory_bytes": 2 << 30, "max_num_seqs": 4}  # so that it takes minutes
    _kill_twice("1b", {"options": whole}, {"options": slow}, answers=32, cores="all")


def kills_on_cpu():
    """A rehearsal of `kills`. vLLM has two processes, as on a GPU."""
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "1"
    settings = {"dtype": "float32", "options": {"kv_cache_memory_bytes": 1 << 27}}
    _kill_twice("tiny", settings, settings, answers=2, cores=1)


def _kill_twice(shape, to_finish, to_kill, answers, cores):
    """`to_finish` and `to_kill` are the model's settings in the runs that end in each way."""
    weights = {"path": str(checkpoint(shape)), "engine": "vllm"}
    tasks = {"t": task("t", answers, temperature=1.0, max_tokens=TOKENS, min_tokens=TOKENS)}
    settings = {"deterministic": True, "report": {"figures": False}}
    calm = Evalmake("calm", {"m": weights | to_finish}, tasks, **settings)
    killed = Evalmake("killed", {"m": weights | to_kill}, tasks, **settings)
    words, lost_s = ("--cores", cores, "--retries", 0, "results/samples/m/t.parquet"), []
    with ThreadPoolExecutor(2) as pool:
        undisturbed = pool.submit(calm.run, *words)
        for earlier in range(2):
            run = pool.submit(killed.run, *words)
            job = _wait_until_it_has_saved(killed, earlier, run)
            os.kill(job["pid"], signal.SIGKILL)  # Its engine must then end unaided.
            lost_s.append(_seconds_since_saving(killed, job))
            show("kill -9", tokens_kept=job["output_tokens"], seconds_since_saving=lost_s[-1])
            assert run.exception(), "the run outlived its job"
        killed.config["models"] = calm.config["models"]
        killed.run(*words)
        undisturbed.result()
    ours, theirs = ([row["response"] for row in each.samples("t")] for each in (killed, calm))
    show(
        "killed",
        seconds_generated_twice=lost_s,
        equal=f"{sum(map(str.__eq__, ours, theirs))} of {len(theirs)}",
        tokens=[[job["output_tokens"] for job in each.attempts()] for each in (killed, calm)],
        generate_s=[[round(job["generate_s"]) for job in e.attempts()] for e in (killed, calm)],
    )


def _wait_until_it_has_saved(project, earlier, run):
    """Return the attempt that follows the `earlier` ones, once it has generated for long enough."""
    while wait([run], timeout=0.5).not_done:
        for job in project.attempts()[earlier:]:
            if job["state"] == "generating" and job["generate_s"] > KILL_AFTER_S:
                return job
    run.result()
    raise RuntimeError("the job ended before it could be killed")


def _seconds_since_saving(project, job):
    parts = project.folder.glob(".evalmake/store/parts/models/*/*.jsonl")
    began = job["updated"] - job["generate_s"]
    return round(time.time() - max([began, *(path.stat().st_mtime for path in parts)]), 1)


if __name__ == "__main__":
    known = {work.__name__: work for work in (memory, uneven, kills, kills_on_cpu)}
    if not sys.argv[1:] or set(sys.argv[1:]) - known.keys():
        sys.exit(__doc__)
    for word in sys.argv[1:]:
        known[word]()
