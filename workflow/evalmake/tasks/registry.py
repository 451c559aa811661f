"""The list of sources of tasks, and what each one declares about itself.

A *source* makes a task's items, once for all models, and says what each model is asked about
them. Code outside a source's folder asks here, and never tests for a source's name. Declarations
are read while the config is, so they import no heavy library.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalmake.system.plugins import Registry

if TYPE_CHECKING:
    from evalmake.config.tasks import Task

BUILT_IN = {
    "templated": "evalmake.tasks.templated.declaration:SOURCE",
    "pfgen": "evalmake.tasks.pfgen.declaration:SOURCE",
}
DEFAULT_SOURCE = "templated"


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceInfo:
    """All that evalmake needs to know about a source. Its code is named as "module:name"."""

    # A function that writes a table of `items.ITEMS`, and returns an `ItemSummary`.
    # It takes the arguments of `templated.items.prepare`.
    items: str
    requests: str = "evalmake.tasks.requests:Requests"  # or a subclass
    libraries: tuple[str, ...] = ()  # whose versions the lock records, by their names for pip

    options: tuple[str, ...] = ()  # the keys that `source` may have besides `name`
    check_task: Callable[["Task"], None] = lambda _: None  # raises ValueError
    needs_data: bool = True  # If not, it finds the questions and their targets by itself.
    chooses_examples: bool = False  # for each request. `fewshot.order` may then name it.

    # For a scorer that names this source as its `benchmark`. The first function takes the task's
    # `references` or None, and returns the files, which share a folder. The second takes a
    # folder to write to, the run's settings, the samples' file and the column of the answers.
    references: str | None = None
    submission: str | None = None


SOURCES = Registry(SourceInfo, "evalmake.tasks", BUILT_IN)
