"""All that reaches into lm-eval's private parts. It fits the version that `catalog` insists on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from lm_eval import utils
from lm_eval.api import metrics
from lm_eval.api import task as task_module
from lm_eval.evaluator_utils import _collect_results, aggregate_groups
from lm_eval.filters.selection import TakeKFilter
from lm_eval.tasks import TaskManager
from lm_eval.tasks._index import Entry, Kind
from sacrebleu import BLEU, CHRF, TER

from evalmake.tasks.lm_eval.catalog import Selection

Function = Callable[..., Any]
CODE_RUNNER = "check_correctness"  # the function with which CRUXEval runs a program
as_json = utils.handle_non_serializable
_SACREBLEU = {
    metrics.bleu: BLEU,
    metrics.chrf: CHRF,
    metrics.chrfpp: partial(CHRF, word_order=2),
    metrics.ter: TER,
}


@cache
def set_up() -> None:
    """Keep lm-eval from drawing progress bars, and from compiling a template for each document."""
    utils.env.from_string = lru_cache(maxsize=4096)(utils.env.from_string)
    task_module.tqdm = lambda documents, **_: documents


def load(selection: Selection, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the `tasks` and `groups` of a selection, without building lm-eval's own index."""
    manager = TaskManager(include_defaults=False, metadata=metadata)
    for name, entry in selection.entries.items():
        kind = Kind.PY_TASK if "class" in entry else Kind[entry["kind"].upper()]
        tagged = {member["name"] for member in entry["members"]} if kind is Kind.TAG else set()
        file = entry["file"] and Path(entry["file"])
        manager.task_index[name] = Entry(name, kind, file, tags=tagged)
    return dict(manager.load([selection.name]))


def filter_names(task: Any) -> list[str]:
    return [each.name for each in task._filters]


def fewest_repeats(task: Any) -> int:
    """Return how many responses to a request the task's filters need."""
    steps = (step for each in task._filters for step in each.filters)
    return max((int(step.keywords["k"]) for step in steps if step.func is TakeKFilter), default=1)


def apply_filters(task: Any, instances: list[Any]) -> None:
    task._instances = instances
    task.apply_filters()


@contextmanager
def first_filter_only(task: Any) -> Iterator[None]:
    every, task._filters = task._filters, task._filters[:1]
    try:
        yield
    finally:
        task._filters = every


def is_mean(aggregation: Function | None) -> bool:
    return aggregation in (None, metrics.mean, metrics.nanmean)


def replace_code_runner(function: Function, passes: Callable[[str, float], bool]) -> None:
    """If the function is CRUXEval's, have it run programs by `passes`."""
    if function.__module__.startswith("lm_eval.tasks.cruxeval"):
        function.__globals__[CODE_RUNNER] = passes


def missing_metrics(task: Any) -> list[str]:
    """Return the metrics of generated text that lm-eval looked for in vain."""
    is_usual = type(task).process_results is task_module.ConfigurableTask.process_results
    if not is_usual or task.config.process_results or task.OUTPUT_TYPE != "generate_until":
        return []
    return [name for name, function in task._metric_fn_list.items() if function is None]


def replace_scoring_functions(task: Any, replaced: Callable[[Function], Function]) -> None:
    """Put `replaced(function)` in the place of `process_results` and of each metric's function."""
    if callable(task.config.process_results):
        task.config.process_results = replaced(task.config.process_results)
    for name, function in getattr(task, "_metric_fn_list", {}).items():
        if getattr(function, "__name__", "") == "__call__":  # as it keeps a `!function`
            task._metric_fn_list[name] = replaced(function.__self__)


def other_scoring_functions(task: Any) -> list[Any]:
    """Return the rest of the code that sees responses: filters, aggregations and a class's own."""
    steps = [step for each in task._filters for step in each.filters]
    filters = [part for step in steps for part in (step.func.apply, *step.keywords.values())]
    return [*filters, *task.aggregation().values(), type(task).process_results]


def corpus_statistics(
    aggregation: Function, values: Sequence[Any]
) -> tuple[list[list[float]], Function] | None:
    """For a metric of sacrebleu's, return each document's statistics and the score of a sum."""
    if aggregation not in _SACREBLEU:
        return None
    metric = _SACREBLEU[aggregation]()
    references, predictions = metrics._sacreformat(*list(zip(*values, strict=False))[:2])
    statistics = metric._extract_corpus_statistics(predictions, references)
    return statistics, lambda sums: metric._compute_score_from_stats(sums).score


def results(
    tasks: Mapping[str, Any],
    groups: Mapping[str, Any],
    values: Mapping[str, Mapping[tuple[str, str], list[Any]]],
    standard_error: Callable[[str, str, str], float | None],
) -> dict[str, Any]:
    """Return the content of lm-eval's results file, by its own aggregations.

    `values` has each task's values by metric and filter. `standard_error` takes those three names.
    """
    gathered = {
        name: {"task": task, "raw_metrics": values[name], "logged_samples": []}
        for name, task in tasks.items()
    }
    found = _collect_results(gathered, groups, bootstrap_iters=0)
    for name in tasks:
        for metric, filter_name in values[name]:
            if (error := standard_error(name, metric, filter_name)) is not None:
                found.metrics[name][f"{metric}_stderr,{filter_name}"] = error
    return dict(aggregate_groups(found)._to_eval_results())
