"""What the stages around generation cost, as an experiment grows.

python benchmarks/scale.py [cells] [external] [store] [requests] [idle] [around] [--beside CHECKOUT]

`cells` and `around` also run the evalmake in CHECKOUT, if one is given, on the same work.
"""

import json
import shutil
import time
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from statistics import median

from against_lm_eval import gsm8k_task
from contenders import Evalmake
from evalmake.store.folder import Store
from evalmake.store.requests import Generation
from evalmake.store.writer import SegmentWriter
from evalmake.system.tables import read_table_rows
from inputs import CHECKOUT, WORK, checkpoint, write_rows
from timing import timed

SAMPLES = 10  # of each item
WORKING = "There are 3 boxes of 12, so 3 * 12 = 36 in all. We take 5 away, and 36 - 5 = 31.\n" * 3


def task(name, count, **sampling):
    rows = (
        {"id": n, "q": f"{name}: what is {n} plus {n % 97}, in all?", "a": n + n % 97}
        for n in range(count)
    )
    data = write_rows(WORK / f"scale/{name}.jsonl", rows)
    templates = {"prompt": "Question: {{ q }}\nAnswer:", "target": "{{ a }}"}
    return {
        "data": data,
        "scorer": "number",
        "sampling": {"max_tokens": 128} | sampling,
    } | templates


def model():
    return {"path": str(checkpoint("tiny")), "engine": "transformers"}


def show(work, **figures):
    rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps({"work": work} | rounded), flush=True)


def receipts(project):
    work = project.folder / "results/work"
    return {(path.relative_to(work).parts[0], path.read_bytes()) for path in work.rglob("*.json")}


def sweep(checkpoints):
    """Return the config of so many checkpoints of one run."""
    folder = WORK / f"scale/run-{checkpoints}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for step in range(checkpoints):
        (folder / f"checkpoint-{step}").symlink_to(checkpoint("tiny", step))
    return {"sft": model() | {"path": f"{folder}/checkpoint-*"}}


def cells(beside):
    """One run fills the store. The timed ones begin with that store and nothing else."""
    tasks = {f"t{n}": task(f"t{n}", 20, max_tokens=4) for n in range(11)}
    another, store = tasks.popitem(), str(WORK / "scale/store")
    shutil.rmtree(store, ignore_errors=True)
    first = Evalmake("cells-first", sweep(40), tasks, store=store).run()
    show("400 cells, with generation", lines=len(first.lines))
    Evalmake("cells-first", sweep(41), tasks | dict([another]), store=store).run("lock")

    small = Evalmake("cells-40", sweep(4), tasks, store=store).run()
    project = Evalmake("cells-400", sweep(40), tasks, store=store)
    large = project.run()
    show("400 cells", cpu_s=large.cpu_s, times_40_cells=large.cpu_s / small.cpu_s)

    def add(what):
        before, run = receipts(project), project.run()
        steps = Counter(stage.removesuffix(".json") for stage, _ in receipts(project) - before)
        show(f"adding {what}", cpu_s=run.cpu_s, steps=dict(sorted(steps.items())))

    (WORK / "scale/run-40/checkpoint-40").symlink_to(checkpoint("tiny", 40))
    add("a checkpoint")
    project.config["tasks"] = tasks | dict([another])
    add("a task")
    if beside:
        peer = Evalmake("cells-peer", sweep(40), tasks, beside.absolute(), store=store).run()
        share = large.cpu_s / peer.cpu_s
        show(f"400 cells in {beside}", cpu_s=peer.cpu_s, lines=len(peer.lines), our_share=share)


def external():
    def cost(models, tasks):
        ids = [{"id": n, "response": f"{WORKING}The answer is {n}."} for n in range(20)]
        answers = {"responses": write_rows(WORK / "scale/answers.jsonl", ids)}
        asked = {f"t{n}": task(f"t{n}", 20) for n in range(tasks)}
        return Evalmake("external", {f"m{n}": answers for n in range(models)}, asked).run().cpu_s

    one, many = cost(1, 1), cost(20, 10)
    show("20 models with `responses` on 10 tasks", cpu_s=many, times_one_cell=many / one)


def add_records(store, identity, keys):
    """Stand in for the GPU with made-up records, which are not what is timed."""
    writer = SegmentWriter(Store(store), identity, {})
    for number, key in enumerate(keys):
        text = f"{WORKING}The answer is {number}."
        writer.append(Generation(key, text, [*range(100)], "stop"), {"engine": "none"})
    writer.close()


def answer_all(project, store):
    """Add a record for each request that a project has rendered for its one cell."""
    (table,) = project.folder.glob("results/work/render/*/*.parquet")
    identity = json.loads(table.with_suffix(".json").read_bytes())["result"]["identity"]
    add_records(store, identity, (row["key"].decode() for row in read_table_rows(table, ["key"])))


def around(beside):
    """All of a GSM8K run but its generate job, from a new folder. Each time is a median of five."""
    store, seconds = WORK / "scale/gsm8k-store", {}
    shutil.rmtree(store, ignore_errors=True)
    given = {"models": {"m": model()}, "tasks": gsm8k_task(), "store": str(store)}
    given["report"] = {"figures": False}
    project = Evalmake("around", **given)
    project.run("plan")
    answer_all(project, store)
    for checkout in [CHECKOUT, *([beside.absolute()] if beside else [])] * 5:
        run = Evalmake("around", checkout=checkout, **given).run()
        seconds.setdefault(checkout, []).append(run.wall_s)
    for checkout, each in seconds.items():
        share = median(seconds[CHECKOUT]) / median(each)
        show(f"GSM8K without generation, in {checkout}", wall_s=median(each), our_share=share)


def store():
    """The results are deleted before each run, and the store is kept."""
    project = Evalmake("store", {"m": model()}, {"t": task("t", 100, max_tokens=4)})
    project.run()

    def again():
        shutil.rmtree(project.folder / "results")
        return project.run().cpu_s

    alone, folder = median(again() for _ in range(3)), project.folder / ".evalmake/store"
    (identity,) = Store(folder).identities()
    add_records(folder, identity, (f"{number:032x}" for number in range(1_000_000)))
    time.sleep(3)  # A file that was written just now is read again, whatever the index says.
    first, later = again(), median(again() for _ in range(3))
    show("100 records beside a million", first_run=first / alone, later_runs=later / alone)


def requests():
    for count in (100_000, 1_000_000):
        asked = task(f"n{count}", count // SAMPLES, temperature=1.0, n=SAMPLES)
        project = Evalmake(f"scale-{count}", {"m": model()}, {"t": asked})
        runs = {"up to the plan": project.run("plan")}
        answer_all(project, project.folder / ".evalmake/store")
        runs["from the plan on"] = project.run()
        for part, run in runs.items():
            show(f"{count:,} requests, {part}", cpu_s=run.cpu_s, peak_mb=round(run.peak_mb))
        show("its page", mb=(project.folder / "results/report.html").stat().st_size / 1e6)


def idle():
    tasks = {f"t{n}": task(f"t{n}", 5) for n in range(20)}
    project = Evalmake("idle", {f"m{n}": model() for n in range(20)}, tasks)
    project.run()
    empty = WORK / "empty"
    empty.mkdir(exist_ok=True)
    Path(empty, "Snakefile").write_text("rule all:\n    input: []\n    output: touch('done')\n")
    pairs = [(project.run(), timed("snakemake", "--cores", "all", folder=empty)) for _ in range(7)]
    assert all(ours.first("Nothing to be done") for ours, _ in pairs)
    ours_s, empty_s = (median(run.wall_s for run in runs) for runs in zip(*pairs, strict=True))
    show("nothing to do", wall_s=ours_s, times_an_empty_workflow=ours_s / empty_s)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*")
    parser.add_argument("--beside", type=Path)
    chosen = parser.parse_args()
    for work in (cells, external, store, requests, idle, around):
        if work.__name__ in chosen.works or not chosen.works:
            work(chosen.beside) if work in (cells, around) else work()
