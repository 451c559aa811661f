"""Score generated text, by none, one or several scorers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import pyarrow as pa

from evalmake.scorers.answers import after_reasoning
from evalmake.scorers.answers.graded import TWO_READINGS_RULE
from evalmake.scorers.metric import Metric, prefixed_names
from evalmake.scorers.scorer import Scored, Scorer
from evalmake.stages.score.best_of import BestOf
from evalmake.stages.score.samples import SAMPLES
from evalmake.store.responses import LOGPROBS
from evalmake.system.tables import Row

_GRADED = {name: SAMPLES[name] for name in ("extracted", "score", "outcome", "rule")}


class GenerationScorer:
    """The first scorer's columns have the plain names. Another's begin with its title and a colon.

    So do the names of its metrics, where an earlier scorer has taken them.
    """

    def __init__(
        self, scorers: Mapping[str, Scorer], tags: Sequence[str], decoding: Row, best_of: BestOf
    ) -> None:
        """`scorers` are given by title. `tags` enclose reasoning. `decoding` made the responses."""
        self._tags, self._best_of = tags, best_of
        self._two_readings = 0
        self._recorded = dict(LOGPROBS) if "logprobs" in decoding else {}
        if "retry_empty" in decoding:
            self._recorded["retries"] = pa.int32()
        self._means = ["entropy", "entropy_mass"] if decoding.get("logprobs") else []
        self._scorers = {
            f"{title}:" if place else "": scorer
            for place, (title, scorer) in enumerate(scorers.items())
        }

    @property
    def columns(self) -> dict[str, pa.DataType]:
        return self._recorded | {
            prefix + name: kind
            for prefix, scorer in self._scorers.items()
            for name, kind in {**(_GRADED if prefix else {}), **scorer.columns}.items()
        }

    @property
    def metrics(self) -> list[Metric]:
        metrics: list[Metric] = []
        for prefix, scorer in self._scorers.items():
            names = prefixed_names(prefix, [metric.name for metric in scorer.metrics], metrics)
            for name, metric in zip(names, scorer.metrics, strict=True):
                column, per = prefix + metric.column, metric.per and prefix + metric.per
                metrics.append(replace(metric, name=name, column=column, per=per, scorer=prefix))
            if metrics and not prefix:
                metrics += self._best_of.metrics(metrics[0])
        return metrics + [Metric(name, "mean", name, higher_is_better=None) for name in self._means]

    @property
    def notices(self) -> list[str]:
        notices = [notice for scorer in self._scorers.values() for notice in scorer.notices]
        notices += self._best_of.notices
        if count := self._two_readings:
            notices.append(
                f"{count:,} of the answers had a number with two readings, such as 70.000, which "
                f"was read as in English (their rule is `{TWO_READINGS_RULE}`). Set the task's "
                "`language`, as in `language: de` or `language: en`"
            )
        return notices

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        opening, closing = self._tags
        for row in (row for _, responses in batch for row in responses):
            answer = after_reasoning(row["response"], opening, closing, row["prompt"])
            row["answer"] = None if row["refused"] else row.get("last_answer", answer)
        verdicts = [scorer.score(batch) for scorer in self._scorers.values()]
        for (_, responses), *scored in zip(batch, *verdicts, strict=True):
            samples, values = [dict(row) for row in responses], {}
            details: dict[str, list[Row]] = {}
            for name in self._means:
                values[name] = fmean(row[name] for row in responses)
            for prefix, own in zip(self._scorers, scored, strict=True):
                values |= {prefix + name: value for name, value in own.values.items()}
                details |= {prefix + name: rows for name, rows in own.details.items()}
                for sample, graded in zip(samples, own.samples, strict=True):
                    sample |= {prefix + name: value for name, value in graded.items()}
                    if graded["outcome"] == "unparsed" and sample["finish_reason"] == "length":
                        sample[f"{prefix}outcome"] = "truncated"
            for sample in (sample for sample in samples if sample["refused"]):
                for prefix in self._scorers or [""]:
                    sample[f"{prefix}outcome"] = "refused"
                    sample[f"{prefix}rule"] = sample["finish_reason"]
            self._two_readings += sum(
                any(sample[f"{prefix}rule"] == TWO_READINGS_RULE for prefix in self._scorers)
                for sample in samples
            )
            yield Scored(samples, values | self._best_of.values(samples), details)

    def close(self) -> None:
        for scorer in self._scorers.values():
            scorer.close()
