"""What the store, log-probabilities and LoadGen cost, beside a bare `LLM.generate`.

    python benchmarks/engine_overhead.py [store] [saving] [offline] [logprobs]

One engine does every run, with its prefix cache emptied in between. `saving` by itself
uses the 1B model, whose faster steps hide less.
"""

import json
import math
import shutil
import sys
import time

import numpy as np

from evalmake.config.loadtests import LoadTest
from evalmake.config.models import Weights
from evalmake.engines import runner
from evalmake.engines.interface import Workload, start_engine
from evalmake.engines.runner import Batch, Runner
from evalmake.engines.stored import StoredResults
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import fingerprint
from evalmake.models.tokenizer import load_tokenizer
from evalmake.store.folder import Store
from evalmake.store.requests import Decoding, Request
from evalmake.system.imports import collect_seldom
from inputs import WORK, checkpoint, gsm8k_prompts

STOP = ("\nQuestion:",)
SHORT = 64  # tokens


class Bench:
    def __init__(self, shape):
        folder = str(checkpoint(shape))
        self.model = fingerprint(
            Weights(path=folder, engine="vllm"), Folders(folder, folder), False
        )
        self.prompts = load_tokenizer(self.model)(gsm8k_prompts()).input_ids
        self.engine = start_engine(self.model, Workload(3500, seconds=30, top_logprobs=10))
        self.folder = WORK / "overhead"
        shutil.rmtree(self.folder, ignore_errors=True)

    def requests(self, lengths, **settings):
        return [
            Request(f"{number:032x}", ids, Decoding(max_tokens=int(length), **settings))
            for number, (ids, length) in enumerate(zip(self.prompts, lengths, strict=False))
        ]

    def seconds(self, way, requests):
        self.engine.llm.reset_prefix_cache()
        began = time.monotonic()
        return way(requests) or time.monotonic() - began

    def bare(self, requests):
        from vllm import SamplingParams

        settings = [
            SamplingParams(
                temperature=0,
                max_tokens=r.decoding.max_tokens,
                ignore_eos=True,
                stop=list(r.decoding.stop),
            )
            for r in requests
        ]
        prompts = [{"prompt_token_ids": request.tokens} for request in requests]
        self.engine.llm.generate(prompts, settings, use_tqdm=False)

    def stored(self, requests):
        stored = StoredResults(Store(self.folder / "store"), self.model, "bench")
        for _ in Runner(lambda _: self.engine).run([Batch(requests, stored, known_missing=True)]):
            continue
        stored.close()

    def offline(self, requests):
        from evalmake.loadtest.scenarios import Tester  # It alone needs the `loadtest` extra.
        from evalmake.loadtest.system import System

        test = LoadTest(model="m", task="t", scenario="offline", min_duration_s=0)
        system = System(self.engine, requests.__getitem__, len(requests))
        outcome = Tester(test, system, len(requests), self.folder / "loadgen").measure()
        assert not outcome.complaints, outcome.complaints
        return len(requests) / outcome.figures["samples_per_s"]


def show(work, **seconds):
    ours, peer = map(np.mean, seconds.values())
    print(json.dumps({"work": work, "speed": round(peer / ours, 3)} | seconds), flush=True)


def store(bench):
    tail = np.random.RandomState(0).lognormal(5.3, 0.8, len(bench.prompts)).clip(1, 2000)
    long = bench.requests(tail, stop=STOP)
    stored_s, bare_s = (bench.seconds(way, long) for way in (bench.stored, bench.bare))
    show("the store", stored_s=stored_s, bare_s=bare_s)


def saving(bench):
    """Answers in flight are saved every 2 s, which is 30 times as often as in a job, or never."""
    long, times = bench.requests([2000] * 512, stop=STOP), []
    for runner.SAVE_EVERY_S in (2, math.inf):
        shutil.rmtree(bench.folder, ignore_errors=True)
        times.append(round(bench.seconds(bench.stored, long), 2))
    runner.SAVE_EVERY_S = 60
    show("saving answers in flight", with_s=times[0], without_s=times[1])


def offline(bench):
    short = bench.requests([SHORT] * len(bench.prompts))
    loadgen_s, bare_s = (bench.seconds(way, short) for way in (bench.offline, bench.bare))
    show("offline", loadgen_s=loadgen_s, bare_s=bare_s)


def logprobs(bench):
    """With, without, without and with, so that a drift in speed cancels out."""
    for stop in ((), STOP):
        lengths = [SHORT] * len(bench.prompts)
        runs = (bench.requests(lengths, stop=stop, logprobs=top) for top in (10, None, None, 10))
        times = [round(bench.seconds(bench.stored, requests), 2) for requests in runs]
        work = "top-10 logprobs" + ", stop strings" * bool(stop)
        show(work, with_s=times[::3], without_s=times[1:3])


if __name__ == "__main__":
    known = {work.__name__: work for work in (store, saving, offline, logprobs)}
    if set(sys.argv[1:]) - known.keys():
        sys.exit(__doc__)
    collect_seldom()
    bench = Bench("1b" if sys.argv[1:] == ["saving"] else "8b")
    for top in (None, 10):
        bench.stored(bench.requests([8] * len(bench.prompts), logprobs=top))
    for word in sys.argv[1:] or known:
        known[word](bench)
    bench.engine.close()
