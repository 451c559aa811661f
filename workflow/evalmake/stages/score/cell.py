"""Score one model's responses to one task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.scorer import UNREADABLE, Scorer, SummarisingScorer
from evalmake.stages.score.details import Details
from evalmake.stages.score.samples import SampleColumns
from evalmake.stages.score.spec import Scores
from evalmake.system.tables import Row, batched_by_size, read_table_rows, write_batches, write_rows

_ITEM = ["fields", "choices", "continuation", "targets", "number_targets", "for_scorer"]
_COUNTED = ("timeout", UNREADABLE)  # failures that come of the response, not of the scorer
_LABELS = ("id", "group", "cluster")


def score_cell(
    scorer: Scorer,
    items: Path,
    field_types: Mapping[str, list[str]],
    responses: Path,
    samples: Path,
    values: Path,
    summary: Path | None = None,
) -> Scores:
    """Write the samples and each item's metric values, and return the metrics and the counts."""
    columns = SampleColumns(scorer.columns, field_types)
    details = Details()
    counts: Counter[str] = Counter()
    faults: dict[str, str] = {}  # an example of each scorer's failure
    value_batches: list[pa.Table] = []

    def rows() -> Iterator[Row]:
        for batch in in_batches(answered_items(items, responses)):
            pending = []
            for (item, _), scored in zip(batch, scorer.score(batch), strict=True):
                pending.append({label: item[label] for label in _LABELS} | scored.values)
                shared = columns.of_item(item)
                details.add(scored)
                counts["items"] += 1
                for sample in scored.samples:
                    _count(sample, counts, faults)
                    yield sample | shared
            value_batches.append(_value_batch(pending))
        for prefix, fault in faults.items():
            if counts[f"{prefix}grader_failed"] == counts["samples"] and fault not in _COUNTED:
                raise EvalmakeError(f"the scorer failed on every sample: {fault}")

    with closing(scorer):
        write_rows(samples, columns.schema, rows())
    table = pa.concat_tables(value_batches, promote_options="default")
    write_batches(values, table.schema, table.to_batches())
    figures = []
    if isinstance(scorer, SummarisingScorer):
        figures = scorer.summarise(summary, samples.parent.name)
    metrics = [*scorer.metrics, *details.write(samples, values, scorer.metrics)]
    notices = [*scorer.notices, *details.notices]
    return Scores(metrics, dict(counts), notices, columns.field_columns, figures=figures)


def in_batches(items: Iterable[tuple[Row, list[Row]]]) -> Iterator[list[tuple[Row, list[Row]]]]:
    """Yield whole items with their responses, enough at a time to keep several cores busy."""

    def size_of(answered: tuple[Row, list[Row]]) -> tuple[int, int]:
        rows = answered[1]
        return len(rows), sum(len(row["prompt"] or "") + len(row["response"] or "") for row in rows)

    return batched_by_size(items, size_of)


def answered_items(items: Path, responses: Path) -> Iterator[tuple[Row, list[Row]]]:
    by_item = groupby(read_table_rows(responses), key=lambda row: row["id"])
    for item, (item_id, own) in zip(
        read_table_rows(items, [*_ITEM, *_LABELS]), by_item, strict=True
    ):
        if item_id != item["id"]:
            raise EvalmakeError(f"{responses} is out of date. Delete it, and run again")
        yield item, list(own)


def _value_batch(rows: list[Row]) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    schema = pa.schema({name: pa.string() if name in _LABELS else pa.float64() for name in names})
    return pa.Table.from_pylist(rows, schema)


def _count(sample: Row, counts: Counter[str], faults: dict[str, str]) -> None:
    counts["samples"] += 1
    counts["truncated"] += sample["finish_reason"] == "length"
    counts["prompts_truncated"] += bool(sample["prompt_truncated"])
    is_blank = sample["response"] is not None and not sample["response"].strip()
    counts["empty"] += is_blank and not sample["refused"]
    if sample["refused"]:
        counts["refused"] += 1
    counts["retried"] += bool(sample["retries"])
    counts["output_tokens"] += sample["output_tokens"] or 0
    for column, outcome in sample.items():
        if column.endswith("outcome"):
            prefix = column.removesuffix("outcome")
            counts[f"{prefix}unparsed"] += outcome in ("unparsed", "truncated")
            if outcome == "grader_failed":
                counts[f"{prefix}grader_failed"] += 1
                faults.setdefault(prefix, sample[f"{prefix}rule"])
