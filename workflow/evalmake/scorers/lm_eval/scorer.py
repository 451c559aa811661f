"""Give lm-eval the responses to its requests, and keep what its metrics say of each document."""

import base64
import json
import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import after_reasoning
from evalmake.scorers.lm_eval.aggregations import columns_of, metric_name, number
from evalmake.scorers.lm_eval.confinement import SandboxFailure
from evalmake.scorers.lm_eval.summary import Values, summarise, write_results
from evalmake.scorers.metric import Figure, Metric
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row
from evalmake.tasks.lm_eval import compat
from evalmake.tasks.lm_eval.declaration import Loading
from evalmake.tasks.lm_eval.judging import Answered, Judged, judge
from evalmake.tasks.lm_eval.loading import Loaded, data_of, explaining, load, seed_generators

_NO_MATCH = "[invalid]"  # what lm-eval's filters give for an answer that they cannot read
_GENERATE = "generate_until"


@cache
def _loaded(loading: str, downloads: Path | None) -> tuple[Loaded, Any]:
    """Return the tasks, once for all the models that a job scores, and the data that they read."""
    settings = Loading(**json.loads(loading))
    with explaining(settings.named):
        return load(settings, data := data_of(settings, downloads)), data


class LmEvalScorer:
    """A sample's `score` is the first metric's value. All of them are in `metrics`, as JSON.

    Those are the document's: where it has several samples, filters may have voted among them.
    The `score` is then what the document would get if all its samples were this one.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._found = _loaded(json.dumps(setup.from_source["loading"]), setup.references)[0]
        for name, configured in setup.from_source["configured"].items():
            for key, value in configured.items():
                self._found.tasks[name].set_config(key, value)
        seed_generators()
        self._values: Values = {name: defaultdict(list) for name in self._found.tasks}
        self.columns = {"metrics": pa.large_string(), "logprobs": pa.list_(pa.float64())}
        self.metrics: list[Metric] = []
        self.notices: list[str] = []

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        described = [(json.loads(item["for_scorer"]), item, rows) for item, rows in batch]
        for name, own in groupby(described, lambda each: each[0]["task"]):
            task, items = self._found.tasks[name], list(own)
            documents = [self._answered(*each) for each in items]
            judged = judge(task, documents)
            for at, (_, item, rows) in enumerate(items):
                failure = None
                with explaining(f"{name}, on item {item['id']},"):
                    try:
                        by_filter = next(judged)
                    except SandboxFailure as error:
                        by_filter = _unanswered(task, documents[at])
                        failure, judged = str(error), judge(task, documents[at + 1 :])
                    samples = self._samples(task, item, rows, documents[at], by_filter, failure)
                    yield Scored(samples, self._keep(name, by_filter))

    def summarise(self, file: Path | None, model: str) -> list[Figure]:
        with explaining(self._found.name):
            figures, results, self.notices = summarise(self._found, self._values)
        self.metrics = [figure.metric for figure in figures if figure.subject is None]
        if file:
            write_results(file, results, model, self._setup)
        return figures

    def close(self) -> None:
        """The tasks stay loaded for the next model."""

    def _answered(self, about: Row, item: Row, rows: list[Row]) -> Answered:
        by_part = [list(own) for _, own in groupby(rows, lambda row: row["part"])]
        if len(by_part) != len(about["asked"]):
            raise EvalmakeError("this task makes several requests of an item, and needs a model")
        asked = []
        for (kind, repeats), own in zip(about["asked"], by_part, strict=True):
            said: list[Any]
            if kind == _GENERATE:
                said = [self._answer(row) for row in own]
            elif own[0]["logprob"] is None:
                raise EvalmakeError("this task needs likelihoods, and so a model")
            elif kind == "loglikelihood":
                said = [(own[0]["logprob"], own[0]["greedy"])]
            else:
                said = [sum(row["logprob"] for row in own)]
            asked.append((kind, said * repeats if len(said) == 1 else said))
        pickled = base64.b64decode(about.get("pickled", ""))
        return pickle.loads(pickled) if pickled else json.loads(item["fields"]), asked

    def _answer(self, row: Row) -> str:
        """Return a response without its reasoning, as lm-eval's `think_end_token` does."""
        opening, closing = self._setup.reasoning_tags
        found = after_reasoning(row["response"], opening, closing, row["prompt"])
        row["answer"] = None if row["refused"] else found
        answer: str = row["answer"] or ""
        return answer if answer == row["response"] else answer.lstrip()

    def _keep(self, name: str, by_filter: dict[str, Judged]) -> dict[str, float]:
        """Keep a document's values for the summary, and return those that the report needs."""
        aggregations, columns = self._found.tasks[name].aggregation(), dict[str, float]()
        for filter_name, judged in by_filter.items():
            for metric, value in judged.values.items():
                self._values[name][metric, filter_name].append(value)
                title = metric_name(metric, filter_name)
                columns |= columns_of(title, aggregations.get(metric), value)
        return columns

    def _samples(
        self,
        task: Any,
        item: Row,
        rows: list[Row],
        document: Answered,
        by_filter: dict[str, Judged],
        failure: str | None,
    ) -> list[Row]:
        values = {metric_name(m, f): v for f in by_filter for m, v in by_filter[f].values.items()}
        logprobs = [row["logprob"] for row in rows if row["response"] is None]
        shared = {
            "metrics": json.dumps(values, default=compat.as_json, ensure_ascii=False),
            "logprobs": logprobs or None,
            "prompt_truncated": any(row["prompt_truncated"] for row in rows),
        }
        first = next(iter(by_filter))
        if not (generated := [row for row in rows if row["response"] is not None]):
            own = logprobs[: len(item["choices"])]
            chosen = item["choices"][own.index(max(own))] if own else None
            verdict = _verdict(task, first, by_filter[first]) | {"extracted": chosen}
            return [rows[0] | shared | verdict | {"key": None}]
        samples = []
        for at, row in enumerate(generated):
            judged = by_filter[first]
            if len(document[1]) == 1 and len(generated) > 1:
                judged, failure = _alone(task, document, document[1][0][1][at], first)
            extracted = judged.filtered[row["part"] or 0]
            while isinstance(extracted, list | tuple) and extracted:
                extracted = extracted[0]
            verdict = _verdict(task, first, judged) | {"extracted": str(extracted)}
            if failure:
                verdict |= {"outcome": "grader_failed", "rule": failure}
            elif row["refused"]:
                verdict |= {"outcome": "refused", "rule": row["finish_reason"]}
            elif not verdict["score"] and (extracted == _NO_MATCH or row["answer"] is None):
                outcome = "truncated" if row["finish_reason"] == "length" else "unparsed"
                verdict |= {"outcome": outcome, "extracted": None}
            samples.append(row | shared | verdict | {"sample": at})
        return samples


def _with_text(document: Answered, text: str) -> Answered:
    """Return a document whose generated responses are all this text."""
    doc, asked = document
    return doc, [(kind, [text] * len(said) if kind == _GENERATE else said) for kind, said in asked]


def _unanswered(task: Any, document: Answered) -> dict[str, Judged]:
    """Return what an empty answer gets. If that cannot be scored either, each mean gets 0."""
    try:
        return next(judge(task, [_with_text(document, "")]))
    except SandboxFailure:
        metrics, better = task.aggregation(), task.higher_is_better()
        if not all(compat.is_mean(f) and better.get(m) is not False for m, f in metrics.items()):
            raise
        nothing = Judged([""] * len(document[1]), dict.fromkeys(metrics, 0.0))
        return dict.fromkeys(compat.filter_names(task), nothing)


def _alone(task: Any, document: Answered, text: str, first: str) -> tuple[Judged, str | None]:
    """Return what one of several samples scores by itself, and why its scoring failed if it did."""
    with compat.first_filter_only(task):
        try:
            return next(judge(task, [_with_text(document, text)]))[first], None
        except SandboxFailure as error:
            return _unanswered(task, document)[first], str(error)


def _verdict(task: Any, filter_name: str, judged: Judged) -> Row:
    """Return a sample's score: its first metric that is a number, and a mean if any is."""
    numbers = {name: x for name, value in judged.values.items() if (x := number(value)) is not None}
    means = [name for name in numbers if compat.is_mean(task.aggregation().get(name))]
    if not (name := next(iter(means or numbers), None)):
        return {"score": None, "outcome": "graded", "rule": filter_name}
    outcome = "graded"
    if means and task.higher_is_better().get(name) is not False:
        outcome = {0.0: "wrong", 1.0: "correct"}.get(numbers[name], outcome)
    return {"score": numbers[name], "outcome": outcome, "rule": metric_name(name, filter_name)}
