"""A cell's protocol says what was in fact asked, and leaves empty what is not known."""

import pytest

from evalmake.config.tasks import Task
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.spec import Rendered
from evalmake.stages.report.protocol import (
    PROTOCOL_COLUMNS,
    cell_protocol,
    differing_columns,
    task_protocol,
)
from project import sums_task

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
        *("aaaaaaaaaaaa+bbbbbbbbbbbb", "cccccccccccc"),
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


def test_answers_made_elsewhere_claim_nothing_and_differ_from_nothing():
    columns, elsewhere = ["mode", "shots", "sampling"], protocol(None)
    assert [elsewhere.row()[name] for name in columns] == [None] * 3
    assert differing_columns([elsewhere, protocol({})], columns) == []
    assert differing_columns([protocol({}), protocol({}, mode="qa")], columns) == ["mode"]
