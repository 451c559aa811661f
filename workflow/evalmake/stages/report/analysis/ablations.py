"""Compare each variant of a task with its reference, for each row."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from evalmake.errors import some
from evalmake.stages.report.analysis.comparing import (
    Comparison,
    Key,
    comparable,
    comparison,
    first_of_same,
)
from evalmake.stages.report.analysis.rankings import Ranking, ranking
from evalmake.stages.report.analysis.shared_items import Item, read_items, sharing_of
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.measuring import Measures
from evalmake.stages.report.outline import Outline
from evalmake.stats.averages import compare_on_other_items
from evalmake.stats.measures import Measure
from evalmake.stats.paired import Difference, compare
from evalmake.system.layout import Layout

ByRow = Mapping[str, Measures]


@dataclass(slots=True)
class Ablations:
    """What varying the tasks did. A variant goes by its name as a task, such as `gsm8k@cot`."""

    comparisons: dict[Key, Comparison] = field(default_factory=dict)  # with the reference
    families: Counter[str] = field(default_factory=Counter)  # how many tests each one has
    rankings: dict[tuple[str, str], Ranking] = field(default_factory=dict)  # by task and metric


def add_ablation(
    found: Ablations,
    layout: Layout,
    outline: Outline,
    task: str,
    measured: Mapping[str, ByRow],
    shown: Sequence[str],
) -> Iterator[str]:
    """Add one task's comparisons and rankings, and yield what a reader should know of them.

    `measured` has each variant's rows, and `shown` the metrics that the tables show.
    """
    reference, *others = outline.ablations[task]
    if not measured[reference]:
        return
    items = read_items(layout, reference)
    cells = [own for rows in measured.values() for own in rows.values()]
    names = dict.fromkeys(name for own in measured[reference].values() for name in comparable(own))
    originals = first_of_same(names, shown, cells)
    for variant in (variant for variant in others if measured[variant]):
        test, is_paired = _test(read_items(layout, variant), items)
        if not is_paired:
            yield f"{variant} has other items than {reference}, so only those in common are paired"
        given = {name for own in measured[variant].values() for name in comparable(own)}
        if lacking := [name for name in shown if name in names and name not in given]:
            yield f"{variant} gives no {some(lacking)}, so that is not compared with {reference}"
        for row, own in measured[variant].items():
            for name, base in comparable(measured[reference].get(row, {})).items():
                if (each := own.get((None, name))) and each.metric.kind == base.metric.kind:
                    is_shown = originals[name] in shown and row in outline.rows
                    counted_as = tuple(outline.seeds(row)), variant, originals[name]
                    difference = test(each.measure, base.measure)
                    found.comparisons[row, variant, name] = comparison(
                        base.metric, base.n, difference, is_shown, counted_as
                    )
    for name in (name for name in shown if name in names):
        if ranked := ranking(outline, measured, name):
            found.rankings[task, name] = ranked


def idle_variant_notes(outline: Outline, scored: Sequence[Scored]) -> Iterator[tuple[str, str]]:
    """Yield a task and a sentence, where two variants did not differ for some models."""
    for task, variants in outline.ablations.items():
        firsts: dict[tuple[str, str, str, bytes], str] = {}
        same: dict[tuple[str, str], list[str]] = {}
        for cell in (cell for cell in scored if cell.task in variants):
            if rendered := cell.collected.rendered:
                asked = cell.model, rendered.requests_digest, cell.protocol.scorer
                first = firsts.setdefault((*asked, cell.values.read_bytes()), cell.task)
                if first != cell.task:
                    same.setdefault((first, cell.task), []).append(cell.model)
        for (first, second), models in same.items():
            text = f"{first} and {second} ask exactly the same of {some(models)}"
            yield task, f"{text}. A model's own settings override a variant's"


def _test(
    items: Sequence[Item], reference: Sequence[Item]
) -> tuple[Callable[[Measure, Measure], Difference], bool]:
    """Return the test of a variant against its reference, and whether it pairs every item."""
    paired = partial(compare, same_seeds=True)
    if [(i.id, i.cluster) for i in items] == [(i.id, i.cluster) for i in reference]:
        return paired, True
    # An id may be a hash of the fields that a prompt uses, and so differ for the same row.
    sharing = sharing_of([items, reference])
    own, others = sharing.units
    unpaired = partial(compare_on_other_items, sharing=sharing)
    if not np.array_equal(own, others) or any(
        a.cluster != b.cluster for a, b in zip(items, reference, strict=True)
    ):
        return unpaired, np.array_equal(np.sort(own), np.sort(others))
    return lambda first, second: (unpaired if first.resampled else paired)(first, second), True
