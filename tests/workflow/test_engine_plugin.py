"""An engine that another package adds through an entry point."""

import csv
import os

import pytest

from project import sums, sums_task

pytestmark = pytest.mark.slow

PLUGIN = """
from evalmake.engines.registry import EngineInfo, Speed
from evalmake.store.requests import Generation

ENGINE = EngineInfo(
    start="parrot:Parrot",
    speed=Speed(1.0, prompt=(1e-6, 0), output=(1e-6, 0)),
    sampling_keys=frozenset({"max_tokens", "stop"}),
    harmless_options=frozenset({"volume"}),
    license="MIT",
)


class Parrot:
    made_by = {"engine": "parrot 1.0", "device": "cpu"}

    def __init__(self, model, workload):
        pass

    def run(self, requests):
        for request in requests:
            yield request and Generation(request.key, "Polly", [7], "stop")

    def close(self):
        pass
"""
SCRIPT = """
import evalmake
from evalmake.config.schema import json_schema

print(json_schema()["$defs"]["Model"]["anyOf"][0]["properties"]["engine"]["enum"])
for volume in (1, 2):
    with evalmake.Model("a", config="config.yaml", options={"volume": volume}) as model:
        (result,) = model.generate(["Hello"], max_tokens=4, temperature=0)
        print(result.text, result.cached)
try:
    model.generate(["Hello"], temperature=0.7)
except evalmake.EvalmakeError as error:
    print(error)
"""


def test_it_runs_in_the_workflow_and_from_python(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "parrot.py").write_text(PLUGIN)
    (about := site / "parrot-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: parrot\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[evalmake.engines]\nparrot = parrot:ENGINE\n")
    project.env["PYTHONPATH"] += os.pathsep + str(site)
    project.add_model("a", engine="parrot")
    project.write_rows("sums.jsonl", sums(3))
    project.config["tasks"]["sums"] = sums_task()

    project.run()
    assert set(project.responses("a", "sums").values()) == {"Polly"}
    (licenses,) = (project / "results").rglob("licenses.csv")
    assert ["engine", "parrot", "parrot 1.0", "MIT"] in csv.reader(licenses.read_text().split("\n"))

    engines, first, second, refusal = project.script(SCRIPT).stdout.splitlines()
    assert "'parrot'" in engines
    assert (first, second) == ("Polly False", "Polly True")
    assert refusal.startswith("temperature: the parrot engine cannot do this")
