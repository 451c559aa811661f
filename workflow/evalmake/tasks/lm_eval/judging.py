"""Put responses through a task's filters and `process_results`, as lm-eval's evaluator does."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from lm_eval.api.instance import Instance

from evalmake.errors import EvalmakeError
from evalmake.system.tables import Row
from evalmake.tasks.lm_eval import compat

_MADE_UP = {"generate_until": "1", "loglikelihood": (-1.0, False), "loglikelihood_rolling": -1.0}
_TRIED_DOCUMENTS, _TRYING_S = 64, 0.5

# A document, with the type of each of its requests and that request's responses.
Answered = tuple[Row, list[tuple[str, list[Any]]]]


@dataclass(frozen=True, slots=True)
class Judged:
    """What came of one document under one filter."""

    filtered: list[Any]  # for each request
    values: Row  # by metric


def judge(task: Any, documents: Sequence[Answered]) -> Iterator[dict[str, Judged]]:
    """Yield what came of each document, by filter."""
    instances = [
        [Instance(kind, doc, (), at, resps=list(said)) for at, (kind, said) in enumerate(asked)]
        for doc, asked in documents
    ]
    compat.apply_filters(task, [instance for own in instances for instance in own])
    for (doc, _), own in zip(documents, instances, strict=True):
        filtered = {
            key: [each.filtered_resps[key] for each in own] for key in own[0].filtered_resps
        }
        yield {key: Judged(said, task.process_results(doc, said)) for key, said in filtered.items()}


def check_metrics(task: Any) -> None:
    """Raise if the task names a metric that was not found."""
    if missing := compat.missing_metrics(task):
        raise EvalmakeError(
            f"{task.task_name} needs the metric '{missing[0]}', which lm-eval does not have and "
            "the `evaluate` library could not download"
        )


def try_scoring(task: Any) -> None:
    """Score made-up answers, so that what is not installed shows before anything is generated."""
    check_metrics(task)
    # A task's own code may need more for some documents than for others.
    count = _TRIED_DOCUMENTS if task.get_config("process_results") else 1
    deadline = time.process_time() + _TRYING_S
    by_document = groupby(task.instances, lambda instance: instance.doc_id)
    for number, own in enumerate([list(own) for _, own in islice(by_document, count)]):
        asked = [(i.request_type, [_MADE_UP[i.request_type]] * (i.repeats or 1)) for i in own]
        try:
            for judged in next(judge(task, [(own[0].doc, asked)])).values():
                for metric in () if number else judged.values.keys() & task.aggregation().keys():
                    task.aggregation()[metric]([judged.values[metric]])
        except Exception as error:
            # NLTK raises a plain LookupError for data that it lacks. Others may come of the answer.
            lacks = isinstance(error, ImportError | OSError) or type(error) is LookupError
            # The sandbox holds one file of the user's, and says so in words.
            if lacks or isinstance(error, EvalmakeError) or "ModuleNotFoundError" in str(error):
                raise
        if time.process_time() > deadline:
            break
