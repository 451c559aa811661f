"""The list of sources of tasks, and what each one declares about itself.

A *source* makes a task's items, once for all models, and says what each model is asked about
them. Code outside a source's folder asks here, and never tests for a source's name. Declarations
are read while the config is, so they import no heavy library.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalmake.system.plugins import Registry

if TYPE_CHECKING:
    from evalmake.config.experiment import Experiment
    from evalmake.config.tasks import Task
    from evalmake.data.pins import Pins
    from evalmake.scorers.registry import Kind

BUILT_IN = {
    "templated": "evalmake.tasks.templated.declaration:SOURCE",
    "pfgen": "evalmake.tasks.pfgen.declaration:SOURCE",
    "lm_eval": "evalmake.tasks.lm_eval.declaration:SOURCE",
    "bfcl": "evalmake.tasks.bfcl.declaration:SOURCE",
    "mt_bench": "evalmake.tasks.mt_bench.declaration:SOURCE",
    "conversation": "evalmake.tasks.conversation.declaration:SOURCE",
}
DEFAULT_SOURCE = "templated"
CONVERSATION_SOURCE = "conversation"  # of a task with `turns`, `tools` or an `environment`


@dataclass(frozen=True, slots=True)
class SourcePlan:
    """What a source has worked out from the config for one task. It is all JSON values."""

    settings: dict[str, Any]  # for `items`
    downloading: dict[str, Any] | None = None  # for `download`, or None if there is nothing to do
    pinned: dict[str, Any] = field(default_factory=dict)  # keys of the task, for the lock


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
    converses: bool = False  # Each item then has a `conversation.script.Scenario`.

    # For a library of tasks. A task chooses it by a key of the source's name, as in `NAME: TASK`.
    keys: tuple[str, ...] = ()  # of a task, that only this source takes
    scorer: str | None = None  # that its tasks get
    # Given a task's name and its file, if any: the value for that key, if the task is this one's.
    claim: Callable[[str, Path | None], str | None] = lambda _name, _file: None
    runs_model_code: Callable[["Task"], bool] = lambda _: False
    # With `kind`, `requests` states every request itself, and a task may mix their types.
    # It returns "generate" if the task generates at all.
    kind: Callable[["Task"], "Kind"] | None = None
    # If an item's messages depend on the model: a function of the item, the mode and the model's
    # own system message, that returns them.
    messages: str | None = None
    # With `plan`, `items` takes the plan's settings, the folder of its downloads and the table.
    plan: Callable[["Experiment", str, "Pins"], SourcePlan] | None = None
    # A function that takes the plan's `downloading` and the task's `references` or None, and
    # returns `items.Fetched`. It runs where there is a network.
    download: str | None = None

    # For a scorer that names this source as its `benchmark`. The first function takes the task's
    # `references` or None, and returns the files, which share a folder. The second takes a
    # folder to write to, the run's settings, the samples' file and the column of the answers.
    references: str | None = None
    submission: str | None = None


SOURCES = Registry(SourceInfo, "evalmake.tasks", BUILT_IN)
