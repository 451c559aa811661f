"""Every family gives the answers of plain transformers, on both engines."""

from contextlib import closing

import pytest
import torch

from evalmake.engines.loading import Loader, open_engine
from zoo.asking import WORKLOAD, answers, assert_answers_like, assert_like, options_of, requests_of, resolved
from zoo.checkpoints import plain_network, write_adapter
from zoo.families import FAMILIES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", FAMILIES)
def test_a_sweep_of_two_checkpoints(name, engine, dtype, checkpoint):
    folders = [checkpoint(name, step) for step in (0, 1)]
    models = [resolved(folder, engine, dtype, options_of(name, engine)) for folder in folders]
    requests = requests_of(models[0])
    with closing(Loader(WORKLOAD)) as loader:
        before, swapped = (answers(loader.load_weights(model), requests) for model in models)
    if torch.cuda.is_available():  # In 16 bits, plain transformers is too loose a check.
        with open_engine(models[1], WORKLOAD) as fresh:
            assert answers(fresh, requests) == swapped != before, "a swap differs from a start"
    first, second = map(plain_network, folders)
    assert_like(first, dtype, requests, before)
    assert_like(second, dtype, requests, swapped, unlike=first)


@pytest.mark.parametrize("name", FAMILIES)
def test_an_adapter(name, engine, dtype, checkpoint, tmp_path):
    base = checkpoint(name)
    adapted = write_adapter(tmp_path / "lora", base, target_modules=FAMILIES[name].adapted)
    model = resolved(tmp_path / "lora", engine, dtype, options_of(name, engine))
    assert not model.adapter_owns_base
    with open_engine(model, WORKLOAD) as running:
        assert_answers_like(adapted, running, model, requests_of(model), unlike=plain_network(base))
