"""Running out of memory, and leaving none in use."""

import subprocess
import sys

import psutil
import pytest
import torch

import plain_model
from driven_engine import Driven, generation
from evalmake.engines.failures import explain
from evalmake.engines.transformers.batch import Batch
from evalmake.store.requests import Failure
from project import environment, wait_for

pytestmark = pytest.mark.slow


def test_batches_halve_until_they_fit(tiny, monkeypatch):
    feed, sizes = Batch.feed, []

    def small_device(batch, ids, *more, **named):
        if len(ids) > 2 or ids.shape[1] > 50:
            raise torch.OutOfMemoryError("CUDA out of memory")
        sizes.append(len(ids))
        return feed(batch, ids, *more, **named)

    monkeypatch.setattr(Batch, "feed", small_device)
    prompts = [[0, *range(10, 90)], *([0, 20 + n] for n in range(9))]
    requests = [generation(n, prompt, max_tokens=3) for n, prompt in enumerate(prompts)]
    too_long, *others = Driven("transformers", tiny / "a").ask(requests)
    assert isinstance(too_long, Failure) and "out of memory, even alone" in too_long.error
    assert [g.tokens for g in others] == [plain_model.greedy(tiny / "a", p, 3) for p in prompts[1:]]
    assert max(sizes) == 2


def test_weights_that_do_not_fit_are_offloaded_to_disk(tiny, tmp_path):
    options = {
        "device_map": "auto",
        "max_memory": {"cpu": "800KB"},
        "offload_folder": str(tmp_path),
    }
    engine = Driven("transformers", tiny / "a", options=options)
    assert "disk" in engine.engine._network.hf_device_map.values()
    assert engine.one([0, 70, 71]).tokens == plain_model.greedy(tiny / "a", [0, 70, 71], 12)


def test_the_children_of_a_killed_job_end_with_it():
    code = """if True:
        import subprocess, time
        from evalmake.engines.reaper import Reaper
        reaper = Reaper()
        worker = subprocess.Popen(["sleep", "600"], start_new_session=True)
        time.sleep(5)
        print(worker.pid, flush=True)
        time.sleep(600)
    """
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as job:
        worker = psutil.Process(int(job.stdout.readline()))
        job.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 30)


def test_a_dead_engines_cause_is_taken_from_its_log(tmp_path):
    log, died = tmp_path / "engine.log", RuntimeError("Engine core initialization failed.")
    log.write_text("INFO Available KV cache memory: 3 GiB\n")
    assert "the engine died" in explain(died, "vllm", log)
    log.write_text("(EngineCore) ERROR torch.OutOfMemoryError: CUDA out of memory.\n")
    assert "Raise `gpus`" in explain(died, "vllm", log) and str(log) in explain(died, "vllm", log)


def test_advice_names_only_the_options_of_the_engine_that_failed(tmp_path):
    error, log = MemoryError(), tmp_path / "log"
    assert "`options.max_num_seqs`" in explain(error, "vllm", log)
    advice = explain(error, "transformers", log)
    assert advice.startswith("out of memory") and "options." not in advice
