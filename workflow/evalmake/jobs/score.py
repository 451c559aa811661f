"""Score one cell."""

from typing import Any

from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, require, watching
from evalmake.scorers.scorer import Scorer
from evalmake.stages.score.cell import make_scorer, score_cell
from evalmake.system.imports import arrow_without_pandas


def run(spec: Spec) -> Receipt:
    arrow_without_pandas()
    layout, (model, task) = spec.layout, spec.names
    prepared = require(layout.receipt("prepare", task))
    found = score_cell(
        scorer_of(spec.wanted, prepared, require(layout.receipt("collect", model, task))),
        layout.table("prepare", task),
        prepared["types"],
        layout.table("collect", model, task),
        layout.samples(model, task),
        spec.table,
    )
    return found | {"watch": watching([spec.table])}


def scorer_of(settings: dict[str, Any], prepared: Receipt, asked: Receipt) -> Scorer:
    for scorer in settings["scorers"]:
        if scorer["name"] == "pfgen":
            scorer["options"]["references"] = prepared["references"]
    tags = settings["reasoning_tags"]
    return make_scorer(settings["scorers"], tags, asked["n"], asked.get("decoding", {}))
