"""Configs, indexes and tokenizers, as their makers publish them."""

import json
import shutil
from importlib.util import find_spec

import pytest
import torch
from safetensors.torch import save_file

from evalmake.engines.interface import Workload
from evalmake.engines.loading import open_engine
from evalmake.engines.vllm.arguments import engine_arguments
from evalmake.errors import EvalmakeError
from evalmake.models.tokenizer import load_tokenizer
from needs import need
from zoo.asking import WORKLOAD, answers, assert_answers_like, assert_like, requests_of, resolved
from zoo.checkpoints import plain_network, quantize
from zoo.families import SHORT_ROPE

pytestmark = pytest.mark.slow
H100 = 80 << 30


def test_a_config_that_leaves_most_values_to_its_class(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("gemma3-vision"), tmp_path / "model")
    text = {"model_type": "gemma3_text", "hidden_size": 2560, "num_hidden_layers": 34}
    (folder / "config.json").write_text(json.dumps({"model_type": "gemma3", "text_config": text}))
    model = resolved(folder, "vllm")
    assert (model.context, model.vocabulary) == (131_072, 262_208)
    with pytest.raises(EvalmakeError, match="8 attention heads and 4 key-value"):
        resolved(folder, "vllm", gpus=3)


def test_weights_that_the_index_does_not_name_do_not_count(checkpoint, tmp_path):
    whole = checkpoint("mistral")
    bare = shutil.copytree(whole, tmp_path / "bare")
    (bare / "consolidated.safetensors").unlink()
    save_file({"value_head": torch.ones(4)}, bare / "value_head.safetensors")
    with_copy, without = resolved(whole, "vllm"), resolved(bare, "vllm")
    assert with_copy.identity == without.identity
    assert with_copy.parameters == plain_network(whole).num_parameters()


@pytest.mark.vllm
def test_mistral_keeps_its_template_beside_mistral_common(checkpoint):
    need(find_spec("mistral_common"), "mistral-common, which comes with vLLM")
    tokenizer = load_tokenizer(resolved(checkpoint("mistral"), "transformers"))
    chat = [{"role": "user", "content": "Hi"}]
    assert tokenizer.apply_chat_template(chat, tokenize=False) == "<s>[INST]Hi[/INST]"


def test_vllm_gets_long_rope_only_when_asked_and_that_changes_the_key(checkpoint):
    short = resolved(checkpoint("phi"), "vllm")
    long = resolved(checkpoint("phi"), "vllm", options={"max_model_len": 1024})
    lengths = [engine_arguments(m, Workload(50), H100)["max_model_len"] for m in (short, long)]
    assert lengths == [SHORT_ROPE, 1024]
    assert short.identity != long.identity


def test_transformers_gives_each_prompt_its_own_rope_factors(checkpoint):
    model = resolved(checkpoint("phi"), "transformers")
    lengths = [5, SHORT_ROPE - 3, 2 * SHORT_ROPE]  # The second's answer crosses the border.
    requests = requests_of(model, ["x" * length for length in lengths])
    with open_engine(model, WORKLOAD) as running:
        assert_answers_like(plain_network(checkpoint("phi")), running, model, requests)


def test_a_hybrid_gets_a_batch_whose_states_fit(checkpoint):
    def batch(name):
        model = resolved(checkpoint(name), "vllm", options={})
        return engine_arguments(model, Workload(4000, seconds=60), H100)["max_num_seqs"]

    assert (batch("qwen3.5"), batch("qwen3")) == (256, 1024)


def test_a_quantized_checkpoint(engine, checkpoint, tmp_path):
    if engine == "vllm" and not torch.cuda.is_available():
        pytest.skip("this build of vLLM has no FP8 kernels")
    folder = shutil.copytree(checkpoint("qwen3"), tmp_path / "fp8")
    network = plain_network(folder)
    network.load_state_dict(quantize(folder), strict=False)
    model = resolved(folder, engine, "bfloat16")
    assert model.tensors is None  # So it is never swapped.
    with open_engine(model, WORKLOAD) as running:
        results = answers(running, requests := requests_of(model))
    rounding = "float8" if torch.cuda.is_available() else "bfloat16"  # of its activations
    assert_like(network, rounding, requests, results, unlike=plain_network(checkpoint("qwen3", 1)))
