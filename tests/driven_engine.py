"""An engine on a tiny checkpoint, and short ways to ask it."""

from importlib.util import find_spec

import pytest

from evalmake.config.models import Weights
from evalmake.engines.interface import Workload, start_engine
from evalmake.engines.runner import run_without_store
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import fingerprint
from evalmake.store.requests import Decoding, FirstToken, Request
from needs import need

ENGINES = ["transformers", pytest.param("vllm", marks=pytest.mark.vllm)]
EOS = 1
# Several engines must fit on one device.
SMALL = {"kv_cache_memory_bytes": 1 << 28, "gpu_memory_utilization": 0.05}


def describe(engine, folder, dtype="float32", options=SMALL):
    need(find_spec(engine), engine)
    weights = Weights(path=str(folder), engine=engine, dtype=dtype, options=options)
    return fingerprint(weights, Folders(str(folder), str(folder)), deterministic=False)


def generation(key, tokens, seed=None, adapter=None, **settings):
    decoding = Decoding(**{"max_tokens": 12, "eos_ids": (EOS,)} | settings)
    return Request(str(key), tokens, decoding, seed, adapter)


def scoring(key, context, continuation, adapter=None):
    return Request(str(key), context + continuation, Decoding(start=len(context)), None, adapter)


class Driven:
    def __init__(self, name, folder, dtype="float32", options=SMALL, **workload):
        self.name, self.folder, self.dtype = name, folder, dtype
        sizes = Workload(1000, **{"scores_spans": True, "top_logprobs": 8} | workload)
        self.engine = start_engine(describe(name, folder, dtype, options), sizes)

    def ask(self, requests):
        """Each request's outcome, in the order of the requests."""
        events = run_without_store(self.engine, requests)
        outcomes = [event for event in events if event and not isinstance(event, FirstToken)]
        assert sorted(each.key for each in outcomes) == sorted(each.key for each in requests)
        by_key = {outcome.key: outcome for outcome in outcomes}
        return [by_key[request.key] for request in requests]

    def one(self, tokens, **settings):
        return self.ask([generation("only", tokens, **settings)])[0]
