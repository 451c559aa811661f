"""Score one cell."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from evalmake.scorers.registry import scorer_info
from evalmake.scorers.scorer import Scorer, Setup
from evalmake.stages.collect.answering_models import answering_model_notes
from evalmake.stages.score.best_of import BestOf
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.generations import GenerationScorer
from evalmake.stages.score.spec import Scores, ScoreSpec, Scoring, Verdicts, summary_file
from evalmake.stages.workspace import InheritedError, Workspace
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.plugins import editable_modules


def run(spec: ScoreSpec, work: Workspace) -> Scores:
    if not (summary := summary_file(work.layout, spec.scoring, work.names)):
        arrow_without_pandas()
    prepared, collected = work.read(spec.items), work.read(spec.responses)
    try:
        rulings = {title: work.read(each.responses) for title, each in spec.verdicts.items()}
    except InheritedError as error:
        raise InheritedError(f"its judge: {error}") from None
    judged = [("its judge", each) for each in rulings.values()]
    verdicts = {
        title: replace(each, reasoning_tags=rulings[title].reasoning_tags(each.reasoning_tags))
        for title, each in spec.verdicts.items()
    }
    tags = collected.reasoning_tags(spec.scoring.reasoning_tags)
    scoring = replace(spec.scoring, reasoning_tags=tags)
    scorer = scorer_of(
        scoring, collected.n, collected.decoding, prepared.references, verdicts, prepared.for_scorer
    )
    samples = work.layout.samples(*work.names)
    scores = score_cell(
        scorer, spec.items.table, prepared.types, spec.responses.table, samples, work.table, summary
    )
    work.hand_on([work.table])
    if any(scorer.plugin for scorer in spec.scoring.scorers):
        work.watch(editable_modules())
    notices = [*scores.notices, *answering_model_notes(judged)]
    return replace(scores, notices=notices, reasoning_tags=spec.scoring.reasoning_tags)


def scorer_of(
    scoring: Scoring,
    n: int,
    decoding: dict[str, Any],
    references: Path | None = None,
    verdicts: Mapping[str, Verdicts] | None = None,
    from_source: dict[str, Any] | None = None,
) -> Scorer:
    """Return a task's scorers as one. Each item has at least `n` samples."""
    scorers: dict[str, Scorer] = {}
    for scorer in scoring.scorers:
        info, setup = scorer_info(scorer.name), Setup(scorer.name, scorer.options, n, references)
        setup = replace(setup, reasoning_tags=scoring.reasoning_tags, from_source=from_source or {})
        setup = replace(setup, title=scorer.title)
        if judged := (verdicts or {}).get(scorer.title):
            setup = replace(
                setup, verdicts=judged.responses.table, judge_tags=judged.reasoning_tags
            )
        if info.make:
            scorers[scorer.title] = resolve_name(info.make)(setup)
        if info.kind != "generate" or info.summary_file:
            return scorers[scorer.title]
    return GenerationScorer(scorers, scoring.reasoning_tags, decoding, BestOf(scoring.rank_by, n))
