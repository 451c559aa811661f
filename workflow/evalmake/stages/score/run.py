"""Score one cell."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow.compute as pc

from evalmake.errors import EvalmakeError
from evalmake.scorers.registry import scorer_info
from evalmake.scorers.scorer import Scorer, Setup
from evalmake.stages.collect.answering_models import answering_model_notes
from evalmake.stages.collect.spec import Collected
from evalmake.stages.score.best_of import BestOf
from evalmake.stages.score.budgets import Cutter, score_budgets, usual_budgets
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.conversations import ConversationScorer
from evalmake.stages.score.generations import GenerationScorer
from evalmake.stages.score.spec import (
    BUDGET_VALUES,
    Budget,
    Scores,
    ScoreSpec,
    Scoring,
    Verdicts,
    summary_file,
)
from evalmake.stages.workspace import InheritedError, Workspace
from evalmake.store.folder import Store
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.plugins import editable_modules
from evalmake.system.tables import read_columns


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
    new_scorer = partial(
        scorer_of,
        scoring,
        collected.n,
        collected.decoding,
        prepared.references,
        verdicts,
        prepared.for_scorer,
    )
    samples = work.layout.samples(*work.names)
    scores = score_cell(
        new_scorer(),
        spec.items.table,
        prepared.types,
        spec.responses.table,
        samples,
        work.table,
        summary,
    )
    work.hand_on([work.table])
    try:
        scores = replace(scores, budgets=_budgets(spec, collected, scores, new_scorer, work))
    except EvalmakeError as error:
        scores.notices.append(f"it has no scores at lower token limits: {error}")
    if any(scorer.plugin for scorer in spec.scoring.scorers):
        work.watch(editable_modules())
    notices = [*scores.notices, *answering_model_notes(judged)]
    return replace(scores, notices=notices, reasoning_tags=spec.scoring.reasoning_tags)


def _budgets(
    spec: ScoreSpec,
    collected: Collected,
    scores: Scores,
    new_scorer: Callable[[], Scorer],
    work: Workspace,
) -> list[Budget]:
    """Score the cell at lower limits. A judge has not seen cut answers, and a server has no ids."""
    cutting, decoding, truncated = spec.cutting, collected.decoding, scores.counts["truncated"]
    if not cutting or collected.kind != "generate" or "beams" in decoding:
        return []
    if not (cutting.budgets or truncated) or not scores.counts["output_tokens"]:
        return []
    responses, model = spec.responses.table, work.read(cutting.model).model
    lengths = read_columns(responses, ["output_tokens"])["output_tokens"]
    limit = decoding.get("max_tokens") or pc.max(lengths).as_py()
    wanted = usual_budgets(limit) if cutting.budgets is None else cutting.budgets
    if not (lower := sorted({budget for budget in wanted if budget < limit})):
        return []
    cutter, output = None, work.layout.table(BUDGET_VALUES, *work.names)
    if not (spec.verdicts or model.served):
        cutter = Cutter(model, Store(Path(cutting.store)), "keep_special_tokens" in decoding)
    found = score_budgets(
        lower, new_scorer, cutter, spec.items.table, responses, work.table, output
    )
    work.hand_on([output])
    return [*found, Budget(limit, truncated, is_exact=True)]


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
    joined = GenerationScorer(scorers, scoring.reasoning_tags, decoding, BestOf(scoring.rank_by, n))
    return ConversationScorer(joined, n) if "max_turns" in decoding else joined
