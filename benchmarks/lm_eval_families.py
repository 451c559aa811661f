"""Load one task of each of lm-eval's families, as far as that goes with no network and no rows.

    python benchmarks/lm_eval_families.py [FAMILY ...]

A task *loads* if its config is accepted, its code imports, its metrics and filters are found, its
generation settings can be honoured, and whatever runs a model's code fits in the sandbox.
Each gets a process of its own, in which connections and other programs are refused.
"""

import json
import logging
import os
import sys
import traceback
from collections import defaultdict
from multiprocessing import get_context
from pathlib import Path

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

from lm_eval.api.task import Task as LmEvalTask

from evalmake.config.loading import validated
from evalmake.config.tasks import Task
from evalmake.errors import EvalmakeError
from evalmake.tasks.lm_eval import catalog
from evalmake.tasks.lm_eval.data import Datasets
from evalmake.tasks.lm_eval.declaration import Loading
from evalmake.tasks.lm_eval.generation import sampling_of
from evalmake.tasks.lm_eval.judging import check_metrics
from evalmake.tasks.lm_eval.loading import explaining, load

# The first of these whose words are in a message is its reason.
REASONS = {
    "needs images or audio": ("images or audio",),
    "needs a package or a program": ("needs a package", "pip install", "is not installed"),
    "downloads more than its dataset": ("network", "download", "offline", "Couldn't find a module"),
    "runs code that the sandbox cannot hold": ("the sandbox cannot hold",),
    "generates in a way that evalmake cannot": ("evalmake cannot do",),
}


class RowsWanted(BaseException):
    """The task has come to its first row."""


class NoRows(Datasets):
    def load(self, path, name, options):
        return self

    def __getitem__(self, _):
        raise RowsWanted

    def __getattr__(self, _):
        raise RowsWanted

    __iter__ = __len__ = lambda self: self[0]


def stay_offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("there is no network")
    if event == "os.system" or (event == "subprocess.Popen" and "bwrap" not in str(arguments[0])):
        raise OSError("no program may be started, since it could use the network")


def try_loading(name):
    validated(Task, {"lm_eval": name}, name)
    with explaining(name):
        try:
            load(Loading(name, "", {}, {}, {}, allow_code_execution=True), NoRows())
        except RowsWanted as stop:
            frames = [frame.f_locals for frame, _ in traceback.walk_tb(stop.__traceback__)]
            task = next((f["self"] for f in frames if isinstance(f.get("self"), LmEvalTask)), None)
            if not hasattr(task, "_filters"):
                return "loads up to its own code that reads the dataset"
            confinement = next(f["confinement"] for f in frames if "confinement" in f)
            confinement.confine(name, task)
            check_metrics(task)
            sampling_of(name, task.get_config("generation_kwargs") or {})
    return "loads"


def outcome(name):
    sys.addaudithook(stay_offline)
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 - It is this process's own.
    try:
        return try_loading(name), ""
    except EvalmakeError as error:
        fitting = (why for why, words in REASONS.items() if any(w in str(error) for w in words))
        return next(fitting, "fails"), str(error)


def main(wanted):
    logging.disable()
    first = {}
    for name, entry in catalog.catalog().items():
        if entry["kind"] == "task":
            first.setdefault(entry["file"].partition("/")[0], name)
    first = {family: first[family] for family in wanted or first}
    families = defaultdict(list)
    with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        outcomes = pool.imap(outcome, first.values())
        for (family, name), (result, message) in zip(first.items(), outcomes, strict=True):
            families[result].append(family)
            print(json.dumps([family, name, result, message]), flush=True)
    for result, own in sorted(families.items(), key=lambda each: -len(each[1])):
        print(f"{len(own)} {result}: {', '.join(own)}")


if __name__ == "__main__":
    main(sys.argv[1:])
