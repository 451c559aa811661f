"""What the browser says of all of a task's samples, whether they are on the page or not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalmake.scorers.metric import Metric
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.page.survey import Survey
from evalmake.stages.report.page.text import visible
from evalmake.stages.report.paper.protocols import protocol_line
from evalmake.stats.spread import Values

_MOST_PAIRED = 100  # Among more sides, only disagreements with the baseline are counted.


@dataclass(frozen=True, slots=True)
class Side:
    """What the reader can browse and compare: a model, or a row of seeds."""

    name: str
    label: str
    members: list[int]  # places among the task's cells


def task_sides(outline: Outline, surveys: Sequence[Survey]) -> list[Side]:
    """Return each model, in the order of the cells, and then each row that has all its seeds."""
    places = {survey.cell.model: at for at, survey in enumerate(surveys)}
    sides = [Side(model, outline.label(model), [at]) for model, at in places.items()]
    return sides + [
        Side(row, outline.row_label(row), [places[seed] for seed in outline.seeds(row)])
        for row in outline.rows
        if row not in places and all(seed in places for seed in outline.seeds(row))
    ]


def side_values(sides: Sequence[Side], surveys: Sequence[Survey]) -> Values:
    """Return each item's value, by metric, side and item. A row's is the mean over its seeds."""
    own = np.array([[each.item_values for each in survey.verdicts] for survey in surveys])
    return np.stack([own[side.members].mean(axis=0) for side in sides], axis=1).round(9)


def task_totals(
    outline: Outline,
    surveys: Sequence[Survey],
    metrics: Sequence[Metric | None],
    sides: Sequence[Side],
    values: Values,
) -> dict[str, Any]:
    """Return the counts of each cell's outcomes and of each pair's disagreements, for `data.js`."""
    cells = [survey.cell for survey in surveys]
    paired = [len(sides) <= _MOST_PAIRED or side.name == outline.baseline for side in sides]
    return {
        "allItems": values.shape[2],
        "samples": [len(survey.items) for survey in surveys],
        "protocols": [visible(protocol_line(cell.protocol)) for cell in cells],
        "sides": [{"name": s.name, "label": visible(s.label), "members": s.members} for s in sides],
        "metrics": [
            {
                "name": metric.name if metric else "",
                "scorer": metric.scorer if metric else "",
                "sign": -1 if metric and metric.higher_is_better is False else 1,
                "totals": [survey.verdicts[at].totals for survey in surveys],
                "gaps": [
                    _gaps(own, values[at]) if is_paired else None
                    for own, is_paired in zip(values[at], paired, strict=True)
                ],
            }
            for at, metric in enumerate(metrics)
        ],
    }


def _gaps(own: Values, sides: Values) -> list[list[int]]:
    """Return on how many items one side is above each of the others, and on how many below."""
    return [(own > sides).sum(axis=1).tolist(), (own < sides).sum(axis=1).tolist()]
