"""How the CPU stages grow with the requests, and what a run with nothing to do costs.

python benchmarks/scale.py [requests] [idle]
"""

import json
import sys
from pathlib import Path
from statistics import median

from evalmake.receipts import require

from contenders import Evalmake
from evalmake.store.folder import Store
from evalmake.store.requests import Generation
from evalmake.store.writer import SegmentWriter
from evalmake.system.layout import Layout
from evalmake.system.tables import read_table_rows
from inputs import WORK, checkpoint, write_rows
from timing import timed

SAMPLES = 10  # of each item
WORKING = "There are 3 boxes of 12, so 3 * 12 = 36 in all. We take 5 away, and 36 - 5 = 31.\n" * 3


def task(name, count, **sampling):
    rows = (
        {"q": f"{name}: what is {n} plus {n % 97}, in all?", "a": n + n % 97} for n in range(count)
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


def fill_store(project, name, cell):
    """Stand in for the GPU with made-up records, which are not what is timed."""
    layout = Layout(project.folder / "results")
    identity = require(layout.receipt("requests", name, cell))["identity"]
    writer = SegmentWriter(Store(project.folder / ".evalmake/store"), identity, {})
    for number, row in enumerate(read_table_rows(layout.table("requests", name, cell), ["key"])):
        text = f"{WORKING}The answer is {number}."
        writer.append(
            Generation(row["key"].decode(), text, [*range(100)], "stop"), {"engine": "none"}
        )
    writer.close()


def job(project, stage, *names):
    specs = Layout(project.folder / "results").specs(stage, *names).glob("*.json")
    spec = max(specs, key=lambda path: path.stat().st_mtime)
    run = timed("evalmake.jobs", spec, "job.log", folder=project.folder)
    return {"cpu_s": round(run.cpu_s, 1), "peak_mb": round(run.peak_mb)}


def requests():
    for count in (100_000, 1_000_000):
        asked = task(f"n{count}", count // SAMPLES, temperature=1.0, n=SAMPLES)
        project = Evalmake(f"scale-{count}", {"m": model()}, {"t": asked})
        planned = project.run("results/work/plan.json")
        found = {
            "up to the plan": {"cpu_s": round(planned.cpu_s, 1), "peak_mb": round(planned.peak_mb)}
        }
        found["plan"] = job(project, "plan")
        fill_store(project, "m", "t")
        project.run("results/work/plan.json")
        project.run("--dry-run")  # It writes the specs of the later jobs.
        found |= {stage: job(project, stage, "m", "t") for stage in ("collect", "score")}
        project.run("--dry-run")
        found["report"] = job(project, "report")
        found["page_mb"] = (project.folder / "results/report.html").stat().st_size / 1e6
        print(json.dumps({"requests": count} | found), flush=True)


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
    print(json.dumps({"ratio": round(ours_s / empty_s, 2), "idle_s": ours_s, "empty_s": empty_s}))


if __name__ == "__main__":
    for work in (requests, idle):
        if work.__name__ in sys.argv[1:] or not sys.argv[1:]:
            work()
