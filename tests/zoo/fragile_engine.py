"""An engine with the fault that its `options` name. It answers with its checkpoint's folder."""

from pathlib import Path

from evalmake.engines.interface import SwapFailed
from evalmake.engines.registry import EngineInfo, Speed
from evalmake.store.requests import Generation

ENGINE = EngineInfo(
    start="fragile_engine:Fragile",
    speed=Speed(100.0, prompt=(1e-6, 0), output=(1e-6, 0)),
    sampling_keys=frozenset({"max_tokens", "stop"}),
    sized_at_start=True,
    license="Apache-2.0",
)


class Fragile:
    def __init__(self, model, workload):
        self.made_by = {"engine": "fragile 1.0", "device": "cpu"}
        self._model, self._fault, self._savings = model, model.options["fault"], workload.savings
        with Path(f"{self._fault}.starts").open("a") as starts:
            starts.write(f"{self._savings.batch}\n")
        if self._fault == "architecture":
            raise ValueError("Model architectures ['Unheard'] are not supported")

    def swap_weights(self, model):
        if self._fault == "swap":
            raise SwapFailed("its experts stayed as they were")
        self._model = model

    def run(self, requests):
        for number, request in enumerate(filter(None, requests)):
            is_full = self._fault == "memory" and number and not self._savings.batch
            if is_full or self._fault == "size":
                raise RuntimeError("CUDA out of memory")
            yield Generation(request.key, Path(self._model.folders.weights).name, [7], "stop")

    def close(self):
        pass
