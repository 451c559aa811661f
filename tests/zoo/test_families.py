"""Every family gives the answers of plain transformers, on both engines."""

from contextlib import closing

import pytest
import torch

from evalmake.engines.interface import SwapFailed
from evalmake.engines.loading import Loader, open_engine
from zoo.asking import (
    WORKLOAD,
    answers,
    assert_answers_like,
    assert_like,
    options_of,
    requests_of,
    resolved,
)
from zoo.checkpoints import plain_network, write_adapter
from zoo.families import FAMILIES

pytestmark = pytest.mark.slow


def on_cpu_vllm(engine):
    return engine == "vllm" and not torch.cuda.is_available()


def can_swap(name, engine):
    """vLLM reloads none of gpt-oss's experts, and on a CPU lays out any experts wrongly."""
    return not (
        (name, engine) == ("gpt-oss", "vllm") or (name == "qwen3-moe" and on_cpu_vllm(engine))
    )


@pytest.fixture
def dtype(name, engine, dtype):
    """vLLM's linear attention takes only 16 bits on a CPU too."""
    return "bfloat16" if (name, engine) == ("qwen3.5", "vllm") else dtype


@pytest.mark.parametrize("name", FAMILIES)
def test_a_sweep_of_two_checkpoints(name, engine, dtype, checkpoint):
    folders = [checkpoint(name, step) for step in (0, 1)]
    models = [resolved(folder, engine, dtype, options_of(name, engine)) for folder in folders]
    requests = requests_of(models[0])
    first, second = map(plain_network, folders)  # before vLLM patches their classes
    with closing(Loader(WORKLOAD)) as loader:
        before, swapped = answers(loader.load_weights(models[0]), requests), None
        if can_swap(name, engine):
            swapped = answers(loader.load_weights(models[1]), requests)
        else:
            with pytest.raises(SwapFailed, match="experts"):
                loader.load_weights(models[1])
    after = swapped
    if not swapped or torch.cuda.is_available():  # In 16 bits, transformers is too loose a check.
        with open_engine(models[1], WORKLOAD) as fresh:
            after = answers(fresh, requests)
        assert swapped in (None, after), "a swap differs from a start"
    assert_like(first, dtype, requests, before)
    assert_like(second, dtype, requests, after, unlike=first)


@pytest.mark.parametrize("name", FAMILIES)
def test_an_adapter(name, engine, dtype, checkpoint, tmp_path):
    if name in ("qwen3-moe", "gpt-oss") and on_cpu_vllm(engine):
        pytest.skip("vLLM's LoRA for a model with experts needs a GPU")
    base = checkpoint(name)
    adapted = write_adapter(tmp_path / "lora", base, target_modules=FAMILIES[name].adapted)
    model = resolved(tmp_path / "lora", engine, dtype, options_of(name, engine))
    assert model.adapter_owns_base == ((name, engine) == ("phi", "vllm"))
    plain = plain_network(base)
    with open_engine(model, WORKLOAD) as running:
        assert_answers_like(adapted, running, model, requests_of(model), unlike=plain)
