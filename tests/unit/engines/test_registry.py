"""What engines declare, and what follows from it."""

import subprocess
import sys

import pytest

from evalmake.config.models import Model
from evalmake.config.sampling import Sampling
from evalmake.engines.registry import BUILT_IN, counted_options, engine_info
from project import environment


def test_declarations_load_no_heavy_library():
    code = """if True:
        import sys
        from evalmake.engines.registry import BUILT_IN, engine_info
        list(map(engine_info, BUILT_IN))
        print(*sys.modules)
    """
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert not {"torch", "vllm", "transformers", "numpy", "httpx"} & set(loaded.split())


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_declaration_names_real_keys_and_files(name):
    assert engine_info(name).sampling_keys <= Sampling.model_fields.keys()
    assert engine_info(name).conda_environment.is_file()


@pytest.mark.parametrize(
    ("engine", "settings", "refused"),
    [
        ("openai", {"beams": 2, "early_stopping": True}, "beams"),
        ("openai", {"logprobs": 0}, "logprobs"),
        ("openai", {"model_defaults": True}, "model_defaults"),
        ("openai", {"max_tokens": None}, "max_tokens"),
        ("openai", {"beams": 1, "early_stopping": False, "model_defaults": False}, None),
        ("openai", {"temperature": 1.0, "top_k": 5, "n": 2, "retry_empty": 1}, None),
        ("transformers", {"structured_outputs": {"regex": "a"}}, "structured_outputs"),
        ("transformers", {"temperature": 0.001}, None),
        ("vllm", {"temperature": 0.001}, "temperature"),
    ],
)
def test_an_engine_refuses_what_it_has_not_declared(engine, settings, refused):
    conflict = Sampling(**{"max_tokens": 8} | settings).conflict(engine)
    assert (conflict and conflict[0]) == refused


@pytest.mark.parametrize("engine", ["vllm", "transformers"])
def test_the_automatic_engines_ignore_each_others_harmless_options(engine):
    options = {"batch_size": 1, "max_num_seqs": 1, "enforce_eager": True, "unheard_of": 1}
    assert list(counted_options(engine, options, False)) == ["unheard_of"]
    assert list(counted_options(engine, options, True)) == ["enforce_eager", "unheard_of"]


def test_an_unknown_engine_is_told_the_known_ones():
    with pytest.raises(ValueError, match="Did you mean 'vllm'"):
        Model(path="a", engine="vlm")
