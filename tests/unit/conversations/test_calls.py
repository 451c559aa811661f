"""Which calls a target accepts."""

import json

import pytest

from evalmake.scorers.conversation.calls import expected_calls, mismatch
from evalmake.scorers.samples_metrics import pass_all

TOOLS = {"f": {"parameters": {"properties": {"n": {"type": "integer"}}}}}
EXACT = [{"name": "f", "arguments": {"n": 1, "s": "New York"}}]
LISTED = [{"f": {"n": [1, 2], "s": ["New York", ""], "d": [{"k": [True]}, ""]}}]


@pytest.mark.parametrize(
    ("target", "made", "fault"),
    [
        (EXACT, [{"s": "New York", "n": 1.0}], None),
        (EXACT, [{"s": "new york", "n": 1}], "wrong-value"),
        (EXACT, [{"s": "New York", "n": True}], "wrong-value"),
        (EXACT, [{"n": 1}], "missing-argument"),
        (EXACT, [], "no-call"),
        ([{"function": {"name": "f", "arguments": '{"n": 1}'}}], [{"n": 1}], None),
        ([{"name": "g"}], [{}], "wrong-function"),
        (LISTED, [{"n": 2}], None),
        (LISTED, [{"n": 1, "s": "new-york", "d": {"k": True}}], None),
        (LISTED, [{"n": 1, "d": {"k": 1}}], "wrong-value"),
        (LISTED, [{"n": 1.0}], "wrong-value"),
        (LISTED, [{"n": "0 + 1"}], "wrong-value"),
        (LISTED, [{"n": 1, "x": 1}], "unexpected-argument"),
        (LISTED, [{"n": 1}, {"n": 1}], "wrong-count"),
        ([*LISTED, {"f": {"n": [1]}}], [{"n": 1}, {"n": 2}], None),
        ([], [], None),
        ([], [{}], "unwanted-call"),
    ],
)
def test_calls_against_a_target(target, made, fault):
    calls = [{"name": "f", "arguments": arguments} for arguments in made]
    assert mismatch(calls, expected_calls(json.dumps(target)), TOOLS) == fault


@pytest.mark.parametrize("target", ["f(n=1)", "[1]", '{"f": {"n": 1}}', '{"name": "f", "args": 1}'])
def test_a_target_that_is_no_call_is_refused(target):
    with pytest.raises(ValueError, match="must list calls"):
        expected_calls(target)


def test_the_chance_that_all_tries_are_right():
    assert [pass_all(k, 3, 4) for k in (1, 2, 4)] == [3 / 4, 3 / 4 * 2 / 3, 0]
