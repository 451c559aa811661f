"""Score one cell."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evalmake.scorers.scorer import Scorer
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.score.cell import make_scorer, score_cell
from evalmake.stages.score.spec import Scores, ScoreSpec, Scoring, Verdicts
from evalmake.stages.workspace import InheritedError, Workspace
from evalmake.system.imports import arrow_without_pandas


def run(spec: ScoreSpec, work: Workspace) -> Scores:
    arrow_without_pandas()
    prepared, collected = work.read(spec.items), work.read(spec.responses)
    try:
        for verdicts in spec.verdicts.values():
            work.read(verdicts.responses)
    except InheritedError as error:
        raise InheritedError(f"its judge: {error}") from None
    scorer = scorer_of(spec.scoring, prepared, collected.n, collected.decoding, spec.verdicts)
    samples = work.layout.samples(*work.names)
    scores = score_cell(
        scorer, spec.items.table, prepared.types, spec.responses.table, samples, work.table
    )
    work.hand_on([work.table])
    return scores


def scorer_of(
    scoring: Scoring,
    prepared: Prepared,
    n: int,
    decoding: dict[str, Any],
    verdicts: Mapping[str, Verdicts],
) -> Scorer:
    scorers = []
    for scorer in scoring.scorers:
        options = dict(scorer.options)
        if scorer.name == "pfgen":
            options["references"] = str(prepared.references)
        if judged := verdicts.get(scorer.title):
            options |= {"table": str(judged.responses.table), "tags": judged.reasoning_tags}
        scorers.append(replace(scorer, options=options))
    return make_scorer(scorers, scoring.reasoning_tags, n, decoding)
