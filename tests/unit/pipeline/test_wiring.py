"""The declared order of the stages, the hash of their code, and the versions that they fit."""

import re
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from doc_examples import blocks
from evalmake.cluster import compat as slurm_plugin
from evalmake.config.loading import load_config
from evalmake.data.pins import Pin, Pins
from evalmake.errors import EvalmakeError
from evalmake.pipeline import compat as snakemake
from evalmake.pipeline.code_hash import code_files
from evalmake.pipeline.run import Run
from evalmake.stages.loadtests.spec import LOADGEN
from evalmake.system.layout import Layout
from evalmake.system.versions import check_version
from project import CHECKOUT, environment, sums_task


@pytest.fixture
def run(here):
    """An experiment that has every stage."""
    pins = Pins()
    pins.move([Pin("model", "lab/m", "main", "a" * 40)])
    judge = {"name": "judge", "model": "m", "rubric": "{{ response }}"}
    data = {"url": "http://localhost/sums.jsonl", "sha256": "0" * 64}
    config = {
        "models": {"m": {"path": "lab/m", "engine": "transformers"}},
        "tasks": {"t": sums_task(data=data, scorer=judge, export="messages")},
        "trackers": ["tensorboard"],
        "loadtests": {"l": {"model": "m", "task": "t", "scenario": "offline"}},
    }
    Path("config.yaml").write_text(yaml.safe_dump(config))
    return Run(load_config([Path("config.yaml")]), Layout(Path("results")), pins)


def test_the_documented_graph_is_the_declared_one(run):
    declared = {
        (run.steps[path].stage.name, step.stage.name)
        for step in run.steps.values()
        for path in step.after
    }
    lines = re.findall("(.+) --> (.+)", blocks("docs/architecture.md", "mermaid")[0])
    drawn = {edge for line in lines for edge in product(*(re.findall(r"\w+", s) for s in line))}
    on_gpus = {"generate", "loadtest"}  # These are shards, and no steps.
    assert {edge for edge in drawn if not on_gpus & set(edge)} <= declared
    for _ in range(3):
        drawn |= {(a, d) for (a, b), (c, d) in product(drawn, drawn) if b == c}
    assert declared <= drawn


@pytest.mark.slow
def test_a_stages_code_hash_covers_every_module_that_it_imports(run):
    for entry_point in {step.stage.entry_point for step in run.steps.values()}:
        code = (
            f"import pkgutil, sys; pkgutil.resolve_name({entry_point!r}); "
            "print(*(m.__file__ for n, m in sys.modules.items() if n.startswith('evalmake')))"
        )
        loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
        assert set(map(Path, loaded.split())) <= set(code_files(entry_point)), entry_point


def test_the_code_hash_covers_data_files_and_what_is_imported_late(run):
    def names(stage):
        return {file.name for file in code_files(stage.entry_point)}

    stages = {step.stage.name: step.stage for step in run.steps.values()}
    assert {"languages.toml", "equivalence_worker.py", "inside.py"} <= names(stages["score"])
    assert {"page.html.jinja", "browser.js"} <= names(stages["report"]) - names(stages["score"])


def test_the_versions_that_the_code_fits_are_those_that_the_package_asks_for():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    ranges = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    assert ranges["snakemake"] == SpecifierSet(snakemake.FITS)
    assert ranges[slurm_plugin.PLUGIN] == SpecifierSet(slurm_plugin.FITS)
    assert project["optional-dependencies"]["loadtest"] == [LOADGEN]
    with pytest.raises(EvalmakeError, match=r"10\.1 is installed.*pip install 'snakemake>=9"):
        check_version("snakemake", "10.1", snakemake.FITS)
