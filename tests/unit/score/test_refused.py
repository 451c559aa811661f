"""Answers that a server filtered or refused: how they are scored, counted, exported and retried."""

import json
from types import SimpleNamespace

import pytest

from evalmake.engines.retries import run_with_retries
from evalmake.stages.export.dataset import write_dataset
from evalmake.stages.score.best_of import BestOf
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.generations import GenerationScorer
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.spec import ScorerSettings, Scoring, Verdicts
from evalmake.stages.steps import Input
from evalmake.store.requests import Decoding, Generation, Request
from evalmake.store.responses import RESPONSES, response_row
from evalmake.system.tables import read_table_rows, write_rows
from scored_cells import scored_cell

TAGS = "<think>", "</think>"
ANSWERS = [("4", "stop"), ("It is 4", "content_filter"), ("", "refusal")]


def write_served(table, answers, ids):
    made_by = {"made_by": {"engine": "openai"}}
    rows = (
        response_row(
            {"id": id_, "sample": n, "prompt": "", "length": 0},
            {"text": text, "finish_reason": reason} | made_by,
        )
        for n, (id_, (text, reason)) in enumerate(zip(ids, answers, strict=True))
    )
    write_rows(table, RESPONSES, rows)


def score(folder, name, answers=ANSWERS, verdicts=None):
    """Return the result and the samples of one item, whose target is 4."""
    scored_cell(folder, [{"question": "?", "answer": 4, "responses": ["4"]}], "number")
    responses, samples = folder / "responses.parquet", folder / "samples.parquet"
    write_served(responses, answers, ["q0"] * len(answers))
    scorer = GenerationScorer({}, TAGS, {}, BestOf([], 1))
    if name:
        scoring = Scoring([ScorerSettings(name, name, {})], TAGS)
        scorer = scorer_of(scoring, len(answers), {}, None, verdicts)
    types = {"id": ["str"], "question": ["str"], "answer": ["int"], "responses": ["strings"]}
    items, values = folder / "items.parquet", folder / "values.parquet"
    result = score_cell(scorer, items, types, responses, samples, values)
    return result, list(read_table_rows(samples))


@pytest.mark.parametrize(("name", "scores"), [("number", [1, 0, 0]), (None, [None] * 3)])
def test_a_refused_answer_is_counted_once_and_its_text_is_not_graded(tmp_path, name, scores):
    result, samples = score(tmp_path, name)
    assert [each["score"] for each in samples] == scores
    assert [each["outcome"] for each in samples[1:]] == ["refused"] * 2
    assert [result.counts[kind] for kind in ("refused", "unparsed", "empty")] == [2, 0, 0]


def test_a_cell_of_refusals_alone_has_every_count(tmp_path):
    result, _ = score(tmp_path, "number", ANSWERS[1:])
    assert (result.counts["refused"], result.counts["empty"]) == (2, 0)


def test_a_refused_answer_is_in_no_pair_and_a_filtered_one_is_exported_as_cut(tmp_path):
    score(tmp_path, "number")
    tables = tmp_path / "samples.parquet", tmp_path / "items.parquet"
    counts = write_dataset(*tables, [], "pairs", tmp_path / "pairs.jsonl")
    assert (counts["rows"], counts["refused"]) == (0, 2)
    write_dataset(*tables, [], "messages", tmp_path / "all.jsonl")
    rows = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    assert [row["truncated"] for row in rows] == [False, True, False]


def test_a_judges_refused_verdict_is_not_read(tmp_path):
    table = tmp_path / "verdicts.parquet"
    write_served(table, [("Yes", "stop"), ("Yes", "content_filter")], ["q0#0", "q0#1"])
    verdicts = {"judge": Verdicts(Input((), table.with_suffix(".json"), ""), TAGS)}
    result, samples = score(tmp_path, "judge", ANSWERS[:1] * 2, verdicts)
    assert [each["outcome"] for each in samples] == ["correct", "grader_failed"]
    assert result.notices[0].startswith("1 of the judge's verdicts were filtered or refused")


def test_a_filtered_answer_is_not_drawn_again_as_an_empty_one_is():
    def run(requests):
        return (each and Generation(each.key, "", [], each.key) for each in requests)

    decoding = Decoding(temperature=1, retry_empty=2)
    requests = [Request(reason, [1], decoding, seed=1) for reason in ("stop", "content_filter")]
    events = filter(None, run_with_retries(SimpleNamespace(run=run), requests))
    assert {each.key: each.retries for each in events} == {"stop": 2, "content_filter": None}
