"""An optimisation never costs a result, and a hopeless start is not tried again and again."""

import os
import shutil
from pathlib import Path

import pytest

from evalmake.engines.failures import more_savings
from evalmake.engines.interface import Savings, Workload
from evalmake.engines.vllm.arguments import engine_arguments
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel
from project import sums, sums_task

STEPS = {"step-1": "a", "step-2": "b", "step-3": "c"}


def install_fragile_engine(project):
    (about := project / "site/fragile-1.0.dist-info").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("fragile_engine.py"), about.parent)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: fragile\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[evalmake.engines]\nfragile = fragile_engine:ENGINE\n")
    project.env["PYTHONPATH"] += os.pathsep + str(about.parent)


@pytest.mark.slow
def test_sweeps_on_an_engine_with_faults(project, tiny):
    def starts(fault):
        """Return how far each engine that was started held back."""
        return list(map(int, (project / f"{fault}.starts").read_text().split()))

    install_fragile_engine(project)
    for step, source in STEPS.items():
        shutil.copytree(tiny / source, project / "run" / step)
    project.write_rows("sums.jsonl", sums(3))
    project.config["tasks"]["sums"] = sums_task()
    models = project.config["models"]
    for fault in ("swap", "memory", "architecture", "size"):
        models[fault] = {"path": "run/step-*", "engine": "fragile", "options": {"fault": fault}}
    models["size"]["path"] = "run/step-1"

    run = project.run(fails=True)
    assert run.generated == 18
    for name in (f"{fault}@{step}" for fault in ("swap", "memory") for step in STEPS):
        assert list(project.responses(name, "sums").values()) == [name.partition("@")[2]] * 3
    assert starts("swap") == [0, 0, 0] and "gets a new engine, since its experts" in run.output
    assert starts("memory") == [0, 1] and "starts again with smaller batches" in run.output
    assert starts("architecture") == [0] and "['Unheard'] are not supported" in run.output
    assert starts("size") == [0, 1, 2] and "out of memory. Raise `gpus`" in run.output

    project.config["models"] = {"memory": models["memory"]}
    project.write_rows("sums.jsonl", sums(6))
    assert project.run().generated == 9
    assert starts("memory") == [0, 1, 1]


def arguments(free_share=1.0, savings=None, **options):
    model = ResolvedModel({}, Folders("", ""), "", "vllm", "bfloat16", 1, options, 4096)
    workload = Workload(100, seconds=60, savings=savings or Savings())
    return engine_arguments(model, workload, 80 << 30, free_share)


def test_vllm_is_sized_to_the_memory_that_is_free():
    assert "gpu_memory_utilization" not in arguments()
    assert arguments(0.5)["gpu_memory_utilization"] == 0.45
    assert arguments(0.5, gpu_memory_utilization=0.3)["gpu_memory_utilization"] == 0.3


def test_each_step_of_savings_asks_for_less():
    steps = [arguments(0.9, Savings(n, n)) for n in range(3)]
    for name in ("max_num_seqs", "gpu_memory_utilization"):
        assert steps[0][name] > steps[1][name] > steps[2][name]


def test_a_cache_that_is_too_small_is_not_made_smaller(tmp_path):
    error = ValueError("max_num_seqs (1024) exceeds available Mamba cache blocks (856).")
    assert more_savings(error, "vllm", tmp_path / "log", Savings()) == Savings(batch=1, headroom=0)
