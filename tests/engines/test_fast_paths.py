"""Each fast path gives the slow path's answers."""

import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

import plain_model
from driven_engine import ENGINES, Driven, describe, generation, scoring
from evalmake.errors import EvalmakeError

pytestmark = pytest.mark.slow

CONTEXT = [0, *(7 * n % 370 + 10 for n in range(400))]
ROUNDING = {"float32": 1e-3, "float16": 0.03}


def test_likelihoods_equal_one_full_pass(engine):
    likeliest = plain_model.greedy(engine.folder, CONTEXT, 3)
    endings = [[20], [21], likeliest[:1], likeliest, [30, 31], [30, 32, 33], list(range(50, 110))]
    contexts = [CONTEXT, [*CONTEXT[:-5], 9], [0, 15], [0]]
    pairs = [(context, ending) for context in contexts for ending in endings]
    found = engine.ask([scoring(n, *pair) for n, pair in enumerate(pairs)])
    expected = [plain_model.likelihood(engine.folder, c + e, len(c)) for c, e in pairs]
    assert [f.logprob for f in found] == pytest.approx([e[0] for e in expected], rel=2e-4, abs=1e-3)
    assert [f.greedy for f in found] == [e[1] for e in expected]
    assert sum(f.greedy for f in found) >= 2


def test_swapped_weights_equal_fresh_ones(engine, tiny):
    said = []
    for name in "aba":  # The prompt is long, so that a prefix left in the cache would show.
        engine.engine.swap_weights(describe(engine.name, tiny / name))
        said.append(engine.one(CONTEXT).tokens)
        assert said[-1] == plain_model.greedy(tiny / name, CONTEXT, 12)
    assert said[0] != said[1]


def test_a_swap_that_leaves_a_tensor_out_is_refused(engine, tiny, tmp_path):
    weights = shutil.copytree(tiny / "b", tmp_path / "b") / "model.safetensors"
    tensors = load_file(weights)
    del tensors["model.layers.1.mlp.down_proj.weight"]
    save_file(tensors, weights, {"format": "pt"})
    # As if the engine had skipped a tensor that the checkpoint lists.
    listed = describe(engine.name, tiny / "b").tensors
    with pytest.raises(EvalmakeError, match="down_proj"):
        engine.engine.swap_weights(replace(describe(engine.name, weights.parent), tensors=listed))


@pytest.fixture(scope="module", params=ENGINES)
def adapted(request, tiny):
    # vLLM's LoRA kernels for GPUs take only 16 bits.
    dtype = "float16" if torch.cuda.is_available() and request.param == "vllm" else "float32"
    driven = Driven(request.param, tiny / "a", dtype, adapters=3, lora_rank=16)
    yield driven
    driven.engine.close()


def test_adapters_in_one_batch_equal_their_merged_weights(adapted, tiny):
    folders = {None: "a", str(tiny / "lora1"): "merged1", str(tiny / "lora2"): "merged2"}
    for adapter in filter(None, folders):
        adapted.engine.add_adapter(adapter)
    requests = [scoring(name, CONTEXT, [30, 31, 32], adapter) for adapter, name in folders.items()]
    requests += [
        generation(f"g{r.key}", CONTEXT, adapter=r.adapter, max_tokens=4) for r in requests
    ]
    together = adapted.ask(requests)
    merged = [tiny / name for name in folders.values()]
    expected = [plain_model.likelihood(m, [*CONTEXT, 30, 31, 32], len(CONTEXT))[0] for m in merged]
    rounding = ROUNDING[adapted.dtype]
    assert [found.logprob for found in together[:3]] == pytest.approx(expected, abs=rounding)
    assert min(abs(expected[n] - expected[n - 1]) for n in range(3)) > 3 * rounding
    alone = [adapted.ask([request])[0] for request in requests[3:]]
    assert together[3:] == alone
    assert [g.tokens for g in alone] == [plain_model.greedy(m, CONTEXT, 4) for m in merged]


def test_adapters_score_whole_spans_in_a_batch_of_any_size(adapted, tiny):
    """The context is so short that no version of vLLM is asked token by token."""
    adapted.engine.add_adapter(adapter := str(tiny / "lora1"))
    endings = [[30 + n, 31] for n in range(20)]
    found = adapted.ask([scoring(e[0], [0, 15], e, adapter) for e in endings])
    expected = [plain_model.likelihood(tiny / "merged1", [0, 15, *e], 2)[0] for e in endings]
    assert [each.logprob for each in found] == pytest.approx(expected, abs=ROUNDING[adapted.dtype])


def test_an_adapter_that_matches_no_module_is_refused(adapted, tiny, tmp_path):
    weights = shutil.copytree(tiny / "lora1", tmp_path / "lora") / "adapter_model.safetensors"
    tensors = load_file(weights)
    save_file({name.replace(".layers.", ".blocks."): t for name, t in tensors.items()}, weights)
    with pytest.raises(EvalmakeError, match=r"match no module|does not fit"):
        adapted.engine.add_adapter(str(weights.parent))
    assert adapted.one(CONTEXT, max_tokens=4).tokens == plain_model.greedy(tiny / "a", CONTEXT, 4)
