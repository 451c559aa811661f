"""Which samples the page has room for."""

import json
import random

import pytest

from evalmake.stages.report.findings import analyse
from evalmake.stages.report.page.document import report_page
from evalmake.stages.report.page.samples import pack_samples
from evalmake.stages.report.page.survey import BITS
from reported_run import scored_run


def long_scores(items, length):
    """Return responses that are all different, and that the scorer reads as numbers."""
    digits = "".join(random.Random(0).choices("0123456789", k=length))
    return [[f"0.{item:04}{digits}"] for item in range(items)]


def has_gaps(packed):
    items = json.loads(packed.json)["items"]
    return any(min(sample[3]) < 0 for item in items for cell in item[-1] for sample in cell)


def test_a_task_of_long_responses_gets_the_room_that_others_leave(tmp_path):
    scores = {("m", f"short{n}"): [[1]] * 30 for n in range(3)}
    run = scored_run(tmp_path, {("m", "long"): long_scores(16, 50_000)} | scores)
    long, *short = pack_samples(analyse(*run), 1_000_000)
    assert (long.samples, has_gaps(long)) == (16, False)
    assert [each.left_out for each in short] == [0, 0, 0]


@pytest.mark.parametrize(("length", "is_clipped"), [(50_000, False), (400_000, True)])
def test_the_page_fills_its_size_and_clips_texts_only_if_few_would_fit(here, length, is_clipped):
    items = 3_000_000 // length
    findings = analyse(*scored_run(here, {("m", "t"): long_scores(items, length)}, max_page_mb=1))
    assert 700_000 < len(report_page(findings).encode()) <= 1_000_000
    (packed,) = pack_samples(findings, 900_000)
    assert packed.lacks_bytes and packed.items >= 5 and has_gaps(packed) == is_clipped


def test_a_rare_fault_of_one_model_is_kept_beside_anothers_many(tmp_path):
    scores = {("many", "t"): [["?"]] * 150 + [[1]] * 50, ("one", "t"): [[1]] * 199 + [["?"]]}
    (packed,) = pack_samples(analyse(*scored_run(tmp_path, scores, max_samples=10)), 10**6)
    outcomes = [item[-1][1][0][5][0][0] for item in json.loads(packed.json)["items"]]
    assert len(outcomes) == 5 and BITS["grader_failed"] in outcomes
