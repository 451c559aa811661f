"""evalmake and lm-eval, each run from the command line as its users run it."""

import csv
import json
import re
import shutil
from collections import Counter
from importlib.util import find_spec

import pyarrow.parquet as pq
import yaml

from inputs import CHECKOUT, REHEARSAL, WORK, write_rows
from timing import timed


class Evalmake:
    """A new project, with no store and no remembered hashes."""

    def __init__(self, name, models, tasks, checkout=CHECKOUT, **settings):
        self.checkout = checkout
        self.folder = WORK / "evalmake" / name
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "config").mkdir(parents=True)
        report = {} if find_spec("vl_convert") and not REHEARSAL else {"report": {"figures": False}}
        self.config = {"models": models, "tasks": tasks} | report | settings

    def run(self, *arguments):
        (self.folder / "config/config.yaml").write_text(
            yaml.safe_dump(self.config, sort_keys=False)
        )
        words = "-s", self.checkout / "Snakefile", "--cores", "all", *arguments
        return timed("snakemake", *words, folder=self.folder, checkout=self.checkout)

    def usage(self, column):
        with (self.folder / "results/usage.csv").open() as file:
            return sum(float(row[column] or 0) for row in csv.DictReader(file))

    def start_over(self):
        """Remove the results, the store and the remembered hashes. A kept engine stays."""
        for name in ("results", ".evalmake"):
            shutil.rmtree(self.folder / name)

    def attempts(self):
        """The record of each generate job, oldest first."""
        files = self.folder.glob(".evalmake/attempts/*.json")
        return sorted((json.loads(file.read_bytes()) for file in files), key=lambda a: a["started"])

    def stop_engines(self):
        listed = timed("evalmake", "engine", "list", "--json", folder=self.folder)
        for engine in json.loads("".join(line for _, line in listed.lines)):
            if engine["project"] == str(self.folder.resolve()):
                timed("evalmake", "engine", "stop", engine["id"], folder=self.folder)

    def samples(self, task):
        return pq.read_table(
            next(self.folder.glob(f"results/samples/*/{task}.parquet"))
        ).to_pylist()


def stage_seconds(run):
    """Each rule's time from start to finish, summed over its jobs. It needs `--printshellcmds`."""
    seconds = Counter()
    for at, line in run.lines:
        if begun := re.fullmatch(r"(?:local)?(?:rule|checkpoint) (\w+):", line):
            seconds[begun[1]] -= at
        elif ended := re.search(r"Finished jobid: \d+ \(Rule: (\w+)\)", line):
            seconds[ended[1]] += at
    return {rule: round(value, 1) for rule, value in seconds.items() if rule != "all"}


class LmEval:
    """It is given evalmake's finished prompts as one task, so both do the same work."""

    def __init__(self, name, samples, max_tokens=None):
        self.folder = WORK / "lm-eval" / name
        shutil.rmtree(self.folder, ignore_errors=True)
        rows = [{"prompt": each["prompt"], "target": each["target"]} for each in samples]
        task = {
            "task": "work",
            "dataset_path": "json",
            "dataset_kwargs": {
                "data_files": {"test": write_rows(self.folder / "rows.jsonl", rows)}
            },
            "test_split": "test",
            "doc_to_text": "prompt",
            "doc_to_target": "target",
        }
        if max_tokens:
            stopping = {"until": ["\nQuestion:"], "do_sample": False, "max_gen_toks": max_tokens}
            task |= {"output_type": "generate_until", "generation_kwargs": stopping}
            task["metric_list"] = [{"metric": "exact_match", "aggregation": "mean"}]
        else:
            task |= {"output_type": "multiple_choice", "doc_to_choice": list("ABCD")}
        self.task = task

    def run(self, backend, model, *arguments, **options):
        (self.folder / "tasks").mkdir(exist_ok=True)
        (self.folder / "tasks/work.yaml").write_text(yaml.safe_dump(self.task))
        words = "--include_path", "tasks", "--tasks", "work", *arguments
        return run_lm_eval(self.folder, backend, model, *words, **options)


def run_lm_eval(folder, backend, model, *arguments, **options):
    if REHEARSAL and backend != "dummy":
        backend, arguments = "hf", (*arguments, "--device", "cpu")
        options = {"peft": options["lora_local_path"]} if "lora_local_path" in options else {}
    # vLLM's compile cache is found by the model's path, so all of one shape go by one name.
    if backend == "vllm":
        link = WORK / "lm-eval" / model.name.partition("-")[0]
        (folder / "link").symlink_to(model)
        (folder / "link").replace(link)
        model, options = link, {"max_model_len": 4096, "gpu_memory_utilization": 0.85} | options
    given = json.dumps({"pretrained": model} | options, default=str)
    batch = "auto" if backend == "vllm" else "1" if REHEARSAL else "16"
    words = "--model", backend, "--model_args", given, "--batch_size", batch
    return timed("lm_eval", *words, *arguments, folder=folder)
