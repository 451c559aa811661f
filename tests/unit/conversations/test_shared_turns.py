"""Which requests one job must get together, so that no turn is generated twice."""

import numpy as np
import pytest

from evalmake.stages.plan.shared_turns import first_of_group, stays_with_previous


def groups(*requests):
    """Return where each request's group begins. A request is (prompt, seed, is a conversation)."""
    columns = (np.array(column) for column in zip(*requests, strict=True))
    return first_of_group(stays_with_previous(*columns)).tolist()


def test_conversations_stay_together_only_if_prompt_and_seed_are_the_same():
    requests = [("a", 0, True), ("a", 0, True), ("a", 1, True), ("b", 1, True), ("b", 1, True)]
    assert groups(*requests) == [0, 0, 2, 3, 3]


def test_a_plain_request_stays_with_a_conversation_that_it_may_open():
    assert groups(("a", 0, False), ("a", 0, True), ("b", 0, False), ("b", 0, False)) == [0, 0, 2, 3]


@pytest.mark.parametrize(("count", "expected"), [(64, 1), (65, 65)])
def test_a_task_with_one_opening_for_all_its_rows_is_still_split(count, expected):
    assert len(set(groups(*[("Hello", 0, True)] * count))) == expected
