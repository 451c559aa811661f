"""What became of all of a cell's samples, by each metric that the browser offers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evalmake.scorers.metric import Metric
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outcomes import OUTCOMES, outcome_masks
from evalmake.stats.spread import Codes, Values
from evalmake.system.tables import read_batches, read_columns

BITS = {name: 1 << place for place, name in enumerate(OUTCOMES)}
_LARGEST_EXPONENT = 700


@dataclass(frozen=True, slots=True)
class Verdicts:
    """A cell's samples as one metric sees them."""

    outcomes: NDArray[np.int32]  # each sample's, as a sum of `BITS`
    scores: Values  # each sample's, or NaN
    item_values: Values  # With no scorer, a checksum of each item's responses.
    # The samples' columns that it reads:
    score: str
    extracted: str
    rule: str

    @property
    def totals(self) -> list[int]:
        return [int(np.count_nonzero(self.outcomes & bit)) for bit in BITS.values()]


@dataclass(frozen=True, slots=True)
class Survey:
    cell: Scored
    columns: dict[str, pa.DataType]  # of its samples, without the fields of the data's row
    items: Codes  # each sample's item
    verdicts: list[Verdicts]  # by each metric


def browsed_metrics(findings: Findings, task: str) -> list[Metric | None]:
    """Return the main table's metrics, and then each scorer's first. None is for no scorer."""
    firsts: dict[str, Metric] = {}
    for (_, own, _), score in findings.scores.items():
        if own == task:
            firsts.setdefault(score.metric.scorer, score.metric)
    shown = [metric for own, metric in findings.columns if own == task]
    return [*dict.fromkeys([*shown, *firsts.values()])] or [None]


def survey_task(cells: Sequence[Scored], metrics: Sequence[Metric | None]) -> list[Survey]:
    """Survey each cell. If one lacks a metric's item values, all use their samples' mean score."""
    values = [read_columns(cell.values) for cell in cells]
    shared = set.intersection(*(set(table.column_names) for table in values))
    surveys = []
    for cell, table in zip(cells, values, strict=True):
        schema, ids = pq.read_schema(cell.samples), read_columns(cell.samples, ["id"])["id"]
        fields = cell.scored.fields.values()
        columns = {each.name: each.type for each in schema if each.name not in fields}
        starts = np.array(pc.not_equal(ids[1:], ids[:-1]), np.intp)
        survey = Survey(cell, columns, np.concatenate([[0], np.cumsum(starts)]), [])
        for metric in metrics:
            own = _item_values(table, metric) if metric and metric.column in shared else None
            survey.verdicts.append(_verdicts(survey, metric, own) if metric else _unscored(survey))
        surveys.append(survey)
    return surveys


def _item_values(table: pa.Table, metric: Metric) -> Values:
    values: Values = table[metric.column].to_numpy()
    if metric.per:
        with np.errstate(all="ignore"):
            values = values / table[metric.per].to_numpy()
    return np.exp(np.minimum(values, _LARGEST_EXPONENT)) if metric.kind == "exp_ratio" else values


def _verdicts(survey: Survey, metric: Metric, item_values: Values | None) -> Verdicts:
    """Return the verdicts of the metric's scorer, amended where the metric says otherwise.

    An answer may be wrong by `accuracy` and right by `accuracy_norm`.
    """
    prefix, ending = metric.scorer, metric.column.removeprefix(metric.scorer).rpartition("_")[2]
    score, extracted = (
        own if (own := f"{prefix}{name}_{ending}") in survey.columns else prefix + name
        for name in ("score", "extracted")
    )
    table = read_columns(survey.cell.samples, list({score, f"{prefix}score"}))
    scores = table[score].to_numpy()
    if item_values is None:
        item_values = np.bincount(survey.items, scores) / np.bincount(survey.items)
    elif metric.kind == "rate" and len(item_values) == len(scores):
        scores = item_values
    outcomes, judged = _outcomes(survey.cell, prefix), BITS["correct"] | BITS["wrong"]
    amended = (outcomes & judged > 0) & (scores != table[f"{prefix}score"].to_numpy())
    anew = np.select([scores == 1, scores == 0], [BITS["correct"], BITS["wrong"]], BITS["graded"])
    outcomes[amended] = (outcomes & ~judged | anew)[amended]
    return Verdicts(outcomes, scores, item_values, score, extracted, f"{prefix}rule")


def _unscored(survey: Survey) -> Verdicts:
    checksums = [
        zlib.crc32((text or "").encode())
        for batch in read_batches(survey.cell.samples, ["response"])
        for text in batch["response"].to_pylist()
    ]
    sums: Values = np.bincount(survey.items, checksums).astype(np.float64)
    unknown = np.full(len(checksums), np.nan)
    return Verdicts(_outcomes(survey.cell, ""), unknown, sums, "score", "extracted", "rule")


def _outcomes(cell: Scored, prefix: str) -> NDArray[np.int32]:
    others = ["finish_reason", "response"] if cell.counts["empty"] else ["finish_reason"]
    outcomes = []
    for batch in read_batches(cell.samples, [f"{prefix}outcome", *others]):
        masks = outcome_masks(batch.rename_columns(["outcome", *others]))
        outcomes.append(sum(masks[name] * np.int32(bit) for name, bit in BITS.items()))
    return np.hstack(outcomes)
