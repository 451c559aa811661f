"""A kept vLLM engine. A CPU's worker keeps its memory while asleep, but the rest is as on a GPU."""

import shutil
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec

import pytest

import plain_model
from driven_engine import SMALL, Driven, describe, generation
from evalmake.engines.interface import SwapFailed, Workload
from evalmake.system.devices import gpu_memory
from kept_engines import keeping, kept, processes_in
from needs import need
from project import sums, sums_task

pytestmark = [pytest.mark.slow, pytest.mark.vllm]


def test_it_answers_for_new_weights_as_a_fresh_one_does_and_leaves_no_process(project, tiny):
    need(find_spec("vllm"), "vllm")
    # Long enough for the prefix cache, which must not outlive the weights.
    prompt = "Add the two numbers. " * 12 + "Question: {{ question }}\nAnswer:"
    project.write_rows("sums.jsonl", sums(4))
    project.config["tasks"]["sums"] = sums_task(prompt=prompt)
    project.add_model("m", engine="vllm", dtype="float32", options=SMALL)
    with keeping(project):
        project.run()
        (engine,) = kept(project)
        while_asleep = gpu_memory(1)  # where there is one
        shutil.copy(tiny / "b/model.safetensors", project / "models/m")
        assert project.run().generated == 4
        assert [attempt["pid"] for attempt in project.attempts()] == [engine["pid"]] * 2
    assert not processes_in(project)
    for row in project.samples("m", "sums"):
        prompt = row["prompt"].removeprefix("<s>")
        assert row["response"] == plain_model.greedy_text(tiny / "b", prompt, 8)
    for gpu in while_asleep:
        freed = project.attempts()[0]["peak_gpu_memory_bytes"] - gpu.used
        assert freed > SMALL["kv_cache_memory_bytes"] / 2


@pytest.mark.usefixtures("vllm_spawns")
def test_an_adapter_that_was_overwritten_is_read_again_after_a_sleep(tiny, tmp_path):
    workload = Workload(1000, adapters=1, lora_rank=16, is_kept=True)
    dtype = "float16" if gpu_memory(1) else "float32"  # On a GPU, LoRA takes only 16 bits.
    driven = Driven("vllm", tiny / "a", dtype, adapters=1, lora_rank=16, is_kept=True)
    base, other = (describe("vllm", tiny / name, dtype) for name in "ab")
    folder, prompt = tmp_path / "lora", list(range(5, 205))
    with closing(driven.engine) as engine:
        for number in (1, 2):
            shutil.copytree(tiny / f"lora{number}", folder, dirs_exist_ok=True)
            engine.add_adapter(str(folder))
            (answer,) = driven.ask([generation("q", prompt, adapter=str(folder))])
            assert answer.tokens == plain_model.greedy(tiny / f"merged{number}", prompt, 12)
            engine.sleep()
            with pytest.raises(SwapFailed, match="adapters of this rank"):
                engine.wake(base, replace(workload, lora_rank=64))
            with pytest.raises(SwapFailed, match="other weights"):
                engine.wake(other, workload)
            engine.wake(base, workload)
