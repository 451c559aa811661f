"""Make a job's imports quick, by leaving out the heavy companions that it does not need.

PyArrow imports pandas to build its first array, and transformers imports torch to load a
tokenizer. Each takes longer than the rest of a small job.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_hidden: list[str] = []


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def arrow_without_pandas() -> None:
    """Keep PyArrow from importing pandas. It looks once, and later only to convert to it."""
    import pyarrow

    sys.meta_path.insert(0, _NoPandas)
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)


def collect_seldom() -> None:
    """Make garbage collection rarer. By default it runs thousands of times in a large import."""
    gc.set_threshold(100_000, 20, 100)


@contextmanager
def never_collected() -> Iterator[None]:
    """Keep garbage collection from visiting what is imported in here, then or later.

    Modules last as long as their process. Garbage that exists by the end is never freed either.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def hide_modules(*names: str) -> None:
    """Make modules that are not yet imported look uninstalled. Only for a stage's own process."""
    for name in names:
        if name not in sys.modules:
            sys.modules[name] = None  # type: ignore[assignment]
            _hidden.append(name)


def reveal_modules() -> None:
    """Undo `hide_modules`, before running code that is not ours."""
    while _hidden:
        del sys.modules[_hidden.pop()]
