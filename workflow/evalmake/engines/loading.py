"""Put models on an engine, checking their files before and after: a trainer may overwrite them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import cast

from evalmake.engines.interface import Engine, Keepable, Workload, start_engine
from evalmake.models.resolved import ResolvedModel


class Loader:
    """Owns one engine, which starts with the first weights that are loaded.

    One that `keeps` its engine serves job after job, and each sets `workload` anew.
    """

    def __init__(self, workload: Workload | None = None, keeps: bool = False) -> None:
        self.workload, self.keeps = workload or Workload(0), keeps
        self.engine: Engine | None = None  # while it is awake
        self._asleep: Keepable | None = None
        self.has_slept = False

    def load_weights(self, model: ResolvedModel) -> Engine:
        """Load a model's base weights, in place of any that were loaded before."""
        signature = model.verify()
        if self.engine:
            self.engine.swap_weights(model)
        elif self._asleep:
            self._asleep.wake(model, self.workload)
            self.engine, self._asleep = self._asleep, None
        else:
            self.engine = start_engine(model, self.workload)
        model.check_unchanged(signature)
        return self.engine

    def load_adapter(self, model: ResolvedModel) -> None:
        """Add a model's adapter, if it has one. The engine stays usable if that is refused."""
        if self.engine and model.folders.adapter:
            signature = model.verify()
            self.engine.add_adapter(model.folders.adapter)
            model.check_unchanged(signature)

    def put_to_sleep(self) -> bool:
        """Free the device until the next weights are loaded. Return whether there is an engine."""
        if self.engine:
            self._asleep, self.engine = cast(Keepable, self.engine), None
            self._asleep.sleep()
            self.has_slept = True
        return self._asleep is not None

    def close(self) -> None:
        engine, self.engine, self._asleep = self.engine or self._asleep, None, None
        if engine:
            engine.close()


@contextmanager
def open_engine(model: ResolvedModel, workload: Workload) -> Iterator[Engine]:
    """Start an engine for a single model, with its adapter."""
    sized = replace(workload, adapters=int(bool(model.lora_rank)), lora_rank=model.lora_rank)
    with closing(Loader(sized)) as loader:
        engine = loader.load_weights(model)
        loader.load_adapter(model)
        yield engine
