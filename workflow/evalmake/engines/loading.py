"""Put models on an engine, checking their files before and after: a trainer may overwrite them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from evalmake.engines.interface import Engine, Workload, start_engine
from evalmake.models.resolved import ResolvedModel


class Loader:
    """Owns one engine, which starts with the first weights that are loaded."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self.engine: Engine | None = None

    def load_weights(self, model: ResolvedModel) -> Engine:
        """Load a model's base weights, in place of any that were loaded before."""
        signature = model.verify()
        if self.engine:
            self.engine.swap_weights(model)
        else:
            self.engine = start_engine(model, self._workload)
        model.check_unchanged(signature)
        return self.engine

    def load_adapter(self, model: ResolvedModel) -> None:
        """Add a model's adapter, if it has one. The engine stays usable if that is refused."""
        if self.engine and model.folders.adapter:
            signature = model.verify()
            self.engine.add_adapter(model.folders.adapter)
            model.check_unchanged(signature)

    def close(self) -> None:
        if self.engine:
            self.engine.close()


@contextmanager
def open_engine(model: ResolvedModel, workload: Workload) -> Iterator[Engine]:
    """Start an engine for a single model, with its adapter."""
    sized = replace(workload, adapters=int(bool(model.lora_rank)), lora_rank=model.lora_rank)
    with closing(Loader(sized)) as loader:
        engine = loader.load_weights(model)
        loader.load_adapter(model)
        yield engine
