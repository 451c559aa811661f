"""Each family's checkpoints are written once, when a test first asks for them."""

from functools import cache

import pytest
import torch

from needs import need
from zoo.checkpoints import write_checkpoint


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """A function from a family and a step to a checkpoint's folder. Do not edit that."""
    root = tmp_path_factory.mktemp("zoo")
    return cache(lambda name, step=0: write_checkpoint(root / name / f"step-{step}", name, step))


@pytest.fixture(params=["transformers", pytest.param("vllm", marks=pytest.mark.vllm)])
def engine(request, monkeypatch, here):
    """An engine's name."""
    if request.param == "vllm":
        start_vllm_cheaply(monkeypatch)
    return request.param


@pytest.fixture
def dtype(engine):
    """vLLM's kernels for LoRA and linear attention on a GPU take only 16 bits."""
    return "bfloat16" if engine == "vllm" and torch.cuda.is_available() else "float32"


def start_vllm_cheaply(monkeypatch):
    """vLLM would start a new Python for each architecture, only to look at its class."""
    from importlib.util import find_spec

    need(find_spec("vllm"), "vllm")
    from vllm.model_executor.models import registry

    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    monkeypatch.setattr(registry, "_run_in_subprocess", lambda inspect: inspect())
