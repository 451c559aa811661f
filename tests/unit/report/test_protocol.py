"""A cell's protocol says what was in fact asked, and leaves empty what is not known."""

from dataclasses import replace

import pytest

from evalmake.config.tasks import Task
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.spec import Rendered
from evalmake.stages.report.findings import analyse
from evalmake.stages.report.page.overview import column
from evalmake.stages.report.paper.footnotes import footnotes
from evalmake.stages.report.paper.protocols import protocol_table
from evalmake.stages.report.protocol import PROTOCOL_COLUMNS, cell_protocol, task_protocol
from project import sums_task
from reported_run import scored_run

PARTS = {"weights": "a" * 32, "adapter": "b" * 32, "dtype": "bfloat16", "quantization": "fp8"}
TASK = sums_task(fewshot=5, version="2", limit=20, scorer=[{"name": "number", "tolerance": 0.1}])


def protocol(decoding, n=1, kind="generate", mode="chat"):
    rendered = Rendered(9, "", "", PARTS, n, 7, "", kind, 2048, mode, decoding, True)
    collected = Collected(n, "", None if decoding is None else rendered, [{"engine": "vllm 1.0"}])
    return cell_protocol("m", "t", task_protocol(Task(**TASK)), collected, {"data": "c" * 64})


def test_every_column():
    row = protocol({"top_p": 0.9, "temperature": 0.7, "max_tokens": 64, "stop": ["\n"]}, 8).row()
    assert list(row) == PROTOCOL_COLUMNS
    assert list(row.values()) == [
        *("m", "t", "chat", 5, "temperature=0.7, top_p=0.9, n=8", 64, '["\\n"]'),
        *("number (tolerance=0.1)", "2", "vllm 1.0", "bfloat16", 8, 7, 20, "fp8"),
        *("aaaaaaaaaaaa+bbbbbbbbbbbb", "cccccccccccc", None, None),
    ]


@pytest.mark.parametrize(
    ("decoding", "kind", "sampling", "limit"),
    [
        ({"eos_ids": [1]}, "generate", "greedy", "context"),
        ({"repetition_penalty": 1.1}, "generate", "greedy, repetition_penalty=1.1", "context"),
        ({"beams": 4, "max_tokens": 9}, "generate", "beams=4", 9),
        ({}, "likelihood", "likelihood", None),
    ],
)
def test_decoding_that_draws_nothing_has_no_seed(decoding, kind, sampling, limit):
    found = protocol(decoding, kind=kind)
    assert (found.sampling, found.max_tokens, found.seed) == (sampling, limit, None)


def test_answers_made_elsewhere_claim_nothing():
    assert [protocol(None).row()[name] for name in ("mode", "shots", "sampling")] == [None] * 3


@pytest.fixture(scope="module")
def five_models(tmp_path_factory):
    scores = {(model, "t"): [[1]] for model in "abcde"}
    return analyse(*scored_run(tmp_path_factory.mktemp("five"), scores))


def with_first(findings, **changes):
    first, *others = findings.scored
    first = replace(first, protocol=replace(first.protocol, **changes))
    return replace(findings, scored=[first, *others])


@pytest.mark.parametrize(
    ("changes", "unlike"),
    [
        ({"mode": "qa"}, ["mode"]),
        ({"decoding": {"stop": ["Q:"]}}, ["stop strings"]),
        ({"mode": None, "shots": None, "decoding": None}, []),
    ],
)
def test_the_page_marks_the_columns_that_the_paper_does(five_models, changes, unlike):
    findings = with_first(five_models, **changes)
    assert column(findings, "t", "accuracy", "").unlike == unlike
    notes = [note.text.partition(" (")[0].rstrip(".") for note in footnotes(findings, ["t"])]
    assert notes == [f"Rows differ in {each}" for each in unlike]


def test_a_models_own_system_prompt_and_template_arguments_are_told(five_models):
    def framed(*framings):
        pairs = zip(five_models.scored, [*framings, *[{}] * 5], strict=False)
        cells = [replace(c, protocol=replace(c.protocol, framing=own)) for c, own in pairs]
        return replace(five_models, scored=cells)

    plain = protocol_table(framed(None))
    assert "alike" in plain.caption and "default" not in plain.caption
    findings = framed({"chat_template_args": {"enable_thinking": False}})
    (note,) = footnotes(findings, ["t"])
    assert 'template arguments ({"enable_thinking": false} for a; default for b' in note.text
    findings = framed(*({"system": "Be brief. " * 9 + end} for end in "12"))
    assert [row[1] for row in protocol_table(findings).rows] == ["a", "b", "c, d, e"]


def test_the_other_models_are_counted_only_if_every_model_was_run(five_models):
    findings = with_first(five_models, mode="qa")
    assert [row[1] for row in protocol_table(findings).rows] == ["a", "the other 4"]
    four = replace(findings, scored=findings.scored[1:])
    assert [row[1] for row in protocol_table(four).rows] == ["b, c, d, e"]
