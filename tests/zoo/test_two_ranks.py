"""`gpus: 2` on real vLLM. Its build for the CPU splits a model over two processes."""

import shutil
from importlib.util import find_spec

import psutil
import pytest
import torch

import plain_model
from driven_engine import SMALL
from needs import need
from project import sums, sums_task

pytestmark = [pytest.mark.slow, pytest.mark.vllm, pytest.mark.reference]


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="NCCL gives each rank its own GPU")
def test_a_swap_and_an_adapter(project, tiny):
    need(find_spec("vllm"), "vllm")
    project.write_rows("sums.jsonl", sums(4))
    project.config["tasks"]["sums"] = sums_task()
    for step, source in enumerate("bc"):
        shutil.copytree(tiny / source, project / f"run/step-{step}")
    dtype = "float16" if torch.cuda.is_available() else "float32"
    split = {"engine": "vllm", "dtype": dtype, "gpus": 2, "options": SMALL}
    paths = {"run": "run/step-*", "lora": str(tiny / "lora1")}
    project.config["models"] = {name: {"path": path} | split for name, path in paths.items()}
    project.env["VLLM_CPU_OMP_THREADS_BIND"] = "nobind"  # or each rank needs its own NUMA node
    run = project.run()
    assert (run.generated, run.jobs["generate"]) == (12, 2) and "new engine" not in run.output
    assert {row["gpus"] for row in project.table("usage.csv")} == {"2"}
    for model, source in {"run@step-0": "b", "run@step-1": "c", "lora": "merged1"}.items():
        for row in project.samples(model, "sums"):
            prompt = row["prompt"].removeprefix("<s>")
            assert row["response"] == plain_model.greedy_text(tiny / source, prompt, 8)
    assert str(project.folder) not in [each.info["cwd"] for each in psutil.process_iter(["cwd"])]
