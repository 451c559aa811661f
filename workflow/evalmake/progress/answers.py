"""Find a cell's answers so far in the store, and score them in a scratch folder."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evalmake.errors import EvalmakeError
from evalmake.pipeline.run import Run
from evalmake.scorers.registry import SCORERS, scorer_info
from evalmake.stages.collect.spec import COLLECT, FromStore
from evalmake.stages.collect.stored import collect_stored
from evalmake.stages.receipts import Receipt, to_json
from evalmake.stages.render.spec import Rendered
from evalmake.stages.score.run import run as score
from evalmake.stages.score.spec import SCORE, ScorerSettings, Scores, ScoreSpec, Scoring
from evalmake.stages.steps import Input, Names
from evalmake.stages.workspace import Capacity, Results, Workspace
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import read_keys
from evalmake.system.layout import Layout
from evalmake.system.tables import read_batches, read_columns, write_batches

Mask = NDArray[np.bool_]
_NO_SCORER = ScorerSettings("none", "none", {})
BIAS = (
    "A running score is partial, and biased to short answers, which finish first. Nor are items "
    "asked in random order. Its interval allows for neither."
)


@dataclass(frozen=True, slots=True)
class Answered:
    """Which of a cell's requests are in the store."""

    names: Names
    source: FromStore
    rendered: Rendered
    is_stored: Mask  # for each request


@dataclass(frozen=True, slots=True)
class ScoredSoFar:
    """The files are in a scratch folder."""

    samples: Path
    values: Path
    scores: Scores
    is_whole: bool  # whether these are all of the cell's samples


class AnswersSoFar:
    def __init__(self, run: Run, runs_slow_scorers: bool) -> None:
        self._run, self._runs_slow_scorers = run, runs_slow_scorers
        self._results = run.results()
        self._last_index: tuple[str, Index] | None = None  # A model's cells come together.

    def find(self, names: Names) -> Answered | None:
        """Return None if the cell's prompts are not made yet, or its answers come from a file."""
        spec = self._run.step(COLLECT.name, *names).spec
        source = spec.source if spec else None
        if not isinstance(source, FromStore) or source.requests.receipt not in self._run.current:
            return None
        rendered = self._results.read(source.requests)
        if not self._last_index or self._last_index[0] != rendered.identity:
            index = Index(Store(Path(source.store)), rendered.identity)
            self._last_index = rendered.identity, index
        positions = self._last_index[1].find(read_keys(source.requests.table))
        return Answered(names, source, rendered, positions >= 0)

    def why_unscored(self, names: Names) -> str | None:
        """Return why a cell's first scorer is not run on its answers so far, or None if it is."""
        first = self._score_spec(names).scoring.scorers[0]
        info = scorer_info(first.name)
        if not info.make:
            return "it has no scorer"
        if info.judging:
            return "its judge is asked once all answers are there"
        is_slow = info.is_slow or first.name not in SCORERS.built_in
        return f"--score runs {first.title}" if is_slow and not self._runs_slow_scorers else None

    @contextmanager
    def scored(self, answered: Answered, most: int | None = None) -> Iterator[ScoredSoFar | None]:
        """Score about `most` samples, or all, by the first scorer. Yield None if there is none.

        The stages collect and score do it, on tables from which the other rows are left out.
        """
        items, requests = _usable_rows(answered, most)
        if (why := self.why_unscored(answered.names)) and _has_parts(answered):
            raise EvalmakeError(f"its answers so far cannot be shown unscored: {why}")
        if not items.any():
            yield None
            return
        names, spec = answered.names, self._score_spec(answered.names)
        scorers = [_NO_SCORER] if self.why_unscored(names) else spec.scoring.scorers[:1]
        scoring = Scoring(scorers, spec.scoring.reasoning_tags)
        with TemporaryDirectory() as folder:
            layout = Layout(Path(folder))
            own_items = replace(spec.items, receipt=layout.receipt("items"))
            responses = replace(spec.responses, receipt=layout.receipt(COLLECT.name, *names))
            results = Results(layout, {str(own_items.receipt): "", str(responses.receipt): ""})
            work = Workspace(COLLECT.name, names, results, Capacity(), Receipt("", ""))
            _copy_rows(spec.items.table, items, own_items.table)
            _copy_rows(answered.source.requests.table, requests, layout.table("requests"))
            store, is_whole = Store(Path(answered.source.store)), bool(requests.all())
            rendered = answered.rendered if is_whole else replace(answered.rendered, n=1)
            collected = collect_stored(
                layout.table("requests"), rendered, store, work, lambda _: None, patient=False
            )
            _write_receipt(own_items, self._results.read(spec.items))
            _write_receipt(responses, collected)
            work = replace(work, stage=SCORE.name)
            with redirect_stdout(sys.stderr):  # A user's scorer may print.
                scores = score(ScoreSpec(own_items, responses, scoring), work)
            yield ScoredSoFar(layout.samples(*names), work.table, scores, is_whole)

    def _score_spec(self, names: Names) -> ScoreSpec:
        spec: ScoreSpec = self._run.step(SCORE.name, *names).spec
        return spec


def _has_parts(answered: Answered) -> bool:
    """Return whether an item's requests are such as choices or windows, and not samples."""
    parts = read_columns(answered.source.requests.table, ["part"])["part"]
    return answered.rendered.kind != "generate" or bool(parts.fill_null(0).to_numpy().any())


def _usable_rows(answered: Answered, most: int | None) -> tuple[Mask, Mask]:
    """Return which items and which requests to score. With `most`, the items are evenly spaced.

    A sample can be scored without its item's others, but a choice or a window cannot.
    """
    table = read_columns(answered.source.requests.table, ["id"])
    # An item's requests stand together, and in the order of the items.
    item_of = table["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    stored, asked = np.bincount(item_of, answered.is_stored), np.bincount(item_of)
    has_parts = _has_parts(answered)
    usable = np.flatnonzero(stored == asked if has_parts else stored)
    samples = len(usable) if has_parts else stored.sum()
    items = np.zeros(len(asked), np.bool_)
    items[usable[:: max(math.ceil(samples / most), 1) if most else 1]] = True
    return items, items[item_of] & answered.is_stored


def _copy_rows(source: Path, chosen: Mask, target: Path) -> None:
    def batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in read_batches(source):
            if (own := chosen[start : start + len(batch)]).any():
                yield batch.filter(pa.array(own))
            start += len(batch)

    write_batches(target, pq.read_schema(source), batches())


def _write_receipt(step: Input[Any], result: object) -> None:
    Receipt("", "", result=to_json(result)).write(step.receipt)
