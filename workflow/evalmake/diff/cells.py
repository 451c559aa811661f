"""Compare one cell of two runs, on the items that are the same in both."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from evalmake.diff.changes import changed_lines, protocol_changes
from evalmake.diff.open_cell import OpenCell
from evalmake.diff.pairing import Pairing, pair_items
from evalmake.errors import some
from evalmake.scorers.metric import Metric, more_general
from evalmake.stages.report.history.item_tables import LABELS
from evalmake.stats.paired import Difference, compare
from evalmake.stats.spread import ROUNDING, Values

ALL_METRICS = "all"


@dataclass(frozen=True, slots=True)
class Flip:
    """An item whose score changed."""

    id: str
    before: float
    after: float
    answer_before: str
    answer_after: str
    target: str
    question: str


@dataclass(frozen=True, slots=True)
class ScoreChange:
    metric: Metric
    before: float
    after: float
    difference: Difference
    n: int  # paired items, which are all that `before` and `after` count
    flips: list[Flip] | None  # the largest first. None if an item has no score of its own
    p_adjusted: float | None = None


@dataclass(slots=True)
class CellDiff:
    model: str
    task: str
    changes: list[str]  # in the protocol
    prompt_example: list[str] = field(default_factory=list)  # lines that changed
    notes: list[str] = field(default_factory=list)  # on what was not compared
    scores: list[ScoreChange] = field(default_factory=list)


def compare_cell(
    before: OpenCell, after: OpenCell, wanted: Sequence[str], ignored: Collection[str]
) -> CellDiff:
    """Compare the `wanted` metrics, or else the first. `ignored` are fields of the rows."""
    old, new = before.kept.protocol, after.kept.protocol
    pairing = pair_items(before.columns, after.columns, ignored)
    found = CellDiff(new.model, new.task, list(dict.fromkeys(protocol_changes(old, new))))
    found.notes += _unpaired(pairing)
    if not pairing.before:
        return found
    rows = list(zip(pairing.before, pairing.after, strict=True))
    for column, name in (("prompt", "prompt"), ("right", "target")):
        if count := sum(before.columns[column][a] != after.columns[column][b] for a, b in rows):
            found.changes.append(f"the {name} changed in {count:,} of {len(rows):,} items")
    if rows[0] == (0, 0):
        found.prompt_example = changed_lines(before.first_prompt, after.first_prompt)
    if not found.changes and (responses := {before.kept.responses, after.kept.responses} - {""}):
        if len(responses) > 1:
            found.changes.append("the responses differ, though the protocol does not")
        elif _are_scored_differently(before, after, pairing):
            found.changes.append("the same responses are scored differently")
    alike = list(_shared_metrics(before, after))
    if not alike and (before.metrics or after.metrics):
        names = (some(side.metrics) or "none" for side in (before, after))
        found.notes.append("no metric is in both runs: {} before, and {} after".format(*names))
    if not pairing.before == pairing.after == [*range(max(len(before.items), len(after.items)))]:
        if whole := [metric.name for metric in alike if metric.kind == "resampled"]:
            found.notes.append(f"{some(whole)} can be compared only on the very same items")
        alike = [metric for metric in alike if metric.name not in whole]
    found.scores = list(_score_changes(before, after, pairing, alike, wanted))
    return found


def _are_scored_differently(before: OpenCell, after: OpenCell, pairing: Pairing) -> bool:
    both = [name for name in after.values.column_names if name in before.values.column_names]
    old, new = before.values.take(pairing.before), after.values.take(pairing.after)
    return not old.select(both).equals(new.select(both))


def _shared_metrics(before: OpenCell, after: OpenCell) -> Iterator[Metric]:
    """Yield the later run's metrics that the earlier has too, in a form that suits both."""
    for name, new in after.metrics.items():
        if (old := before.metrics.get(name)) and (both := more_general(new, old)):
            yield both


def _unpaired(pairing: Pairing) -> Iterator[str]:
    if edited := pairing.edited:
        where = some(f"`{name}`" for name in pairing.edited_in) or "the prompt or the target"
        advice = ". If a field does not matter, use --ignore-field" if pairing.edited_in else ""
        yield f"{_items(edited)} under the same id, with a change in {where}{advice}"
    for ids, side in ((pairing.removed, "before"), (pairing.added, "after")):
        if ids:
            yield f"{_items(ids)} only in the run {side}"
    if not pairing.before:
        yield "no item is the same in both runs, so the scores are not compared"


def _items(ids: Sequence[str]) -> str:
    return f"{len(ids):,} item{'s' if len(ids) > 1 else ''} ({some(ids, 3)})"


def _score_changes(
    before: OpenCell, after: OpenCell, pairing: Pairing, alike: list[Metric], wanted: Sequence[str]
) -> Iterator[ScoreChange]:
    wanted = wanted or [metric.name for metric in alike[:1]]
    chosen = [m for m in alike if {ALL_METRICS, m.name, f"{m.name}_macro"} & {*wanted}]
    # The earlier run's columns may have other names.
    own = [more_general(before.metrics[m.name], m) or m for m in chosen]
    # Both are measured with the later run's subjects and clusters, so that they can be subtracted.
    labels = after.items.select(LABELS).take(pairing.after)
    with np.errstate(all="ignore"):
        earlier = before.measure(own, pairing.before, labels)
        for name, now in after.measure(chosen, pairing.after, labels).items():
            if {ALL_METRICS, name} & {*wanted} and (then := earlier.get(name)) and then.n == now.n:
                old = before.item_scores(then.metric, pairing.before)
                new = after.item_scores(now.metric, pairing.after)
                flips = (
                    None if old is None or new is None else _flips(before, after, pairing, old, new)
                )
                values = then.measure.value, now.measure.value
                yield ScoreChange(
                    now.metric, *values, compare(now.measure, then.measure), now.n, flips
                )


def _flips(
    before: OpenCell, after: OpenCell, pairing: Pairing, old: Values, new: Values
) -> list[Flip]:
    gaps = np.abs(new - old)
    changed = np.flatnonzero(gaps > ROUNDING)
    answers = [side.values["answer"].to_pylist() for side in (before, after)]
    flips = []
    for at in changed[np.argsort(-gaps[changed], kind="stable")].tolist():
        a, b = pairing.before[at], pairing.after[at]
        item, target, question = (after.columns[name][b] for name in ("id", "target", "question"))
        scores = float(old[at]), float(new[at])
        flips.append(Flip(item, *scores, answers[0][a], answers[1][b], target, question))
    return flips
