"""An adapter that is more than plain LoRA gives PEFT's own answers, or is refused."""

import shutil

import pytest

from evalmake.engines.loading import open_engine
from evalmake.errors import EvalmakeError
from zoo.asking import WORKLOAD, assert_answers_like, requests_of, resolved
from zoo.checkpoints import edit_json, plain_network, quantize, write_adapter

pytestmark = pytest.mark.slow

ATTENTION = {"target_modules": ["q_proj", "v_proj"]}
TABLES = ["embed_tokens", "lm_head"]
UNUSUAL = {
    "patterns": {"rank_pattern": {"q_proj": 16}, "alpha_pattern": {"v_proj": 32}},
    "pissa": {"init_lora_weights": "pissa"},
    "olora": {"init_lora_weights": "olora"},
    "dora": {"use_dora": True},
    "head": {"target_modules": ["q_proj", "lm_head"]},
    "norms": {"modules_to_save": ["input_layernorm"]},
}


def test_unusual_adapters(engine, dtype, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    base = checkpoint("llama3")
    kinds = ["pissa"] if engine == "vllm" else UNUSUAL  # Merging starts a process.
    for kind in kinds:
        network = write_adapter(tmp_path / kind, base, **ATTENTION | UNUSUAL[kind])
        model = resolved(tmp_path / kind, engine, dtype)
        with open_engine(model, WORKLOAD) as running:
            assert_answers_like(network, running, model, requests_of(model), plain_network(base))
    assert not list(tmp_path.glob("evalmake-merged-*"))


def test_added_tokens_on_a_base_with_tied_embeddings(engine, dtype, checkpoint, tmp_path):
    base, settings = checkpoint("qwen3"), ATTENTION | UNUSUAL["patterns"]
    network = write_adapter(tmp_path / "lora", base, 8, **settings, modules_to_save=TABLES)
    model = resolved(tmp_path / "lora", engine, dtype)
    requests = requests_of(model)
    for request in requests:
        request.tokens[0] = 519
    assert model.vocabulary == 520
    with open_engine(model, WORKLOAD) as running:
        assert_answers_like(network, running, model, requests)


@pytest.mark.parametrize("kind", UNUSUAL)
def test_vllm_is_not_trusted_with_it(kind, checkpoint, tmp_path):
    write_adapter(tmp_path / "lora", checkpoint("llama3"), **ATTENTION | UNUSUAL[kind])
    model = resolved(tmp_path / "lora", "vllm")
    assert model.adapter_owns_base and not model.lora_rank


def test_half_of_a_hybrids_joined_layer_is_merged_for_vllm(checkpoint, tmp_path):
    write_adapter(tmp_path, checkpoint("qwen3.5"), target_modules=["in_proj_qkv"])
    assert resolved(tmp_path, "vllm").adapter_owns_base


def test_repeated_layers_run_on_transformers_alone(checkpoint, tmp_path):
    base = checkpoint("llama3")
    network = write_adapter(tmp_path, base, **ATTENTION, layer_replication=[[0, 2], [1, 2]])
    model = resolved(tmp_path, "transformers")
    with open_engine(model, WORKLOAD) as running:
        assert_answers_like(network, running, model, requests_of(model), plain_network(base))
    with pytest.raises(EvalmakeError, match=r"layer_replication.*engine: transformers"):
        resolved(tmp_path, "vllm")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"init_lora_weights": "corda"}, "path_initial_model_for_weight_conversion"),
        ({"init_lora_weights": "loftq"}, "Save it merged"),
        ({"init_lora_weights": "pissa_niter_4"}, "cannot be repeated"),
        ({"alora_invocation_tokens": [5, 6]}, "activated LoRA"),
        ({"lora_alpha": 0}, "its base alone would be scored"),
        ({"peft_type": "IA3"}, "only LoRA is supported"),
    ],
)
def test_what_no_engine_can_apply_is_refused(setting, message, checkpoint, tmp_path):
    write_adapter(tmp_path, checkpoint("llama3"), **ATTENTION)
    edit_json(tmp_path / "adapter_config.json", lambda config: config.update(setting))
    for engine in ("transformers", "vllm"):
        with pytest.raises(EvalmakeError, match=message):
            resolved(tmp_path, engine)


def test_nothing_is_merged_into_quantized_weights(checkpoint, tmp_path):
    base = shutil.copytree(checkpoint("qwen3"), tmp_path / "base")
    write_adapter(tmp_path / "lora", base, **ATTENTION | UNUSUAL["patterns"])
    quantize(base)
    with pytest.raises(EvalmakeError, match=r"base is quantized.*engine: transformers"):
        resolved(tmp_path / "lora", "vllm")
