"""Merge an adapter into its base, for an engine that cannot apply it."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel


@contextmanager
def weights_to_load(model: ResolvedModel) -> Iterator[str]:
    """Give the folder of a model's weights: a temporary one, if its adapter is to be merged."""
    if not model.adapter_owns_base:
        yield model.folders.weights
        return
    with TemporaryDirectory(prefix="evalmake-merged-") as folder:
        # In a new process, which gives its memory back and leaves torch's threads alone in this.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            try:
                pool.submit(_merge, model, folder).result()
            except EvalmakeError:
                raise
            except Exception as error:
                raise EvalmakeError(
                    f"its adapter could not be merged into {folder}: {error}. That needs PEFT, and "
                    "room for the model in memory and in $TMPDIR. Or use `engine: transformers`"
                ) from error
        yield folder


def _merge(model: ResolvedModel, folder: str) -> None:
    from evalmake.engines.transformers.loading import Adapters, load_weights

    adapters = Adapters(load_weights(replace(model, options={"device": "cpu"}), whole=True))
    adapters.add(str(model.folders.adapter), keep=1)
    adapters.merged().save_pretrained(folder)
