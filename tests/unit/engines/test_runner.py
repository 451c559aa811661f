"""The runner: what it takes from the store, what it sends, and when it asks for an engine."""

import itertools
from collections import deque

import pytest

from evalmake.config.models import Weights
from evalmake.engines.runner import Batch, Hit, Runner
from evalmake.engines.stored import StoredResults
from evalmake.engines.stream import take_ready
from evalmake.models.served import describe_served
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.requests import Decoding, Failure, Generation, Likelihood, Request

MODEL = describe_served(
    Weights(path="m", engine="openai", options={"base_url": "http://localhost"})
)


class Counting:
    """Answers a request with its one token and a label. Token 13 fails, and says so twice."""

    def __init__(self, label=""):
        self.label, self.asked, self.made_by = label, [], {"engine": "counting"}

    def run(self, requests):
        stream, ended = iter(requests), False
        while not ended:
            ready, ended = take_ready(stream, 8)
            for request in reversed(ready):
                (token,) = request.tokens
                self.asked.append(token)
                if token == 13:
                    yield from [Failure(request.key, "unlucky")] * 2
                else:
                    yield Generation(request.key, f"{token}{self.label}", [token], "stop")
            yield None


def batch(tokens, stored):
    return Batch([Request(f"{token:032x}", [token], Decoding()) for token in tokens], stored)


@pytest.fixture
def stored(tmp_path):
    opened = []

    def open_results():
        opened.append(StoredResults(Store(tmp_path / "store"), MODEL, "m"))
        return opened[-1]

    yield open_results
    for each in opened:
        each.close()


def outcomes(engine, *batches):
    return list(filter(None, Runner(lambda _: engine).run(batches)))


def test_only_missing_requests_are_sent_and_each_once(stored):
    engine = Counting()
    first = outcomes(engine, batch([1, 2, 2, 13], stored()))
    assert sorted(engine.asked) == [1, 2, 13] and len(first) == 3
    engine, results = Counting(), stored()
    second = outcomes(engine, batch([1, 3, 13], results), None, batch([2, 3], results))
    assert sorted(engine.asked) == [3, 13]
    hits = [event.result for event in second if isinstance(event, Hit)]
    assert [hit.text for hit in hits] == ["1", "2", "3"] and hits[0] in first


def test_no_engine_is_asked_for_when_all_is_stored(stored):
    likelihood = Likelihood(f"{5:032x}", -1.5, True)
    stored().add(likelihood, {"engine": "counting"})
    runner = Runner(lambda _: pytest.fail("an engine was started"))
    assert list(filter(None, runner.run([batch([5], stored())]))) == [Hit(likelihood)]


def test_a_request_may_follow_from_an_answer_and_joins_the_same_run(stored):
    outcomes(Counting(), batch([2], stored()))
    engine, starts, turns, said, results = Counting(), [], deque([0]), [], stored()

    def conversation():
        while len(said) < 5:
            yield batch([turns.popleft()], results) if turns else None

    for event in filter(None, Runner(lambda _: starts.append(1) or engine).run(conversation())):
        said.append((event.result if isinstance(event, Hit) else event).tokens[0])
        turns.append(said[-1] + 1)
    assert (said, engine.asked, len(starts)) == ([0, 1, 2, 3, 4], [0, 1, 3, 4], 1)


def test_an_engine_that_is_too_small_finishes_before_the_next_starts():
    engines = deque([Counting("small"), Counting("large")])
    runner = Runner(lambda _: engines.popleft(), lambda new: not engines or new[0].tokens < [9])
    events = runner.run(batch([token], None) for token in (1, 2, 9, 3))
    assert [event.text for event in events if event] == ["2small", "1small", "3large", "9large"]


def test_an_endless_stream_is_read_only_as_the_engine_has_room():
    numbers, engine = itertools.count(100), Counting()
    events = filter(None, Runner(lambda _: engine).run(batch([n], None) for n in numbers))
    assert len(list(itertools.islice(events, 80))) == 80 and next(numbers) == 180


def test_replacing_keeps_the_old_result_until_there_is_a_new_one(stored, tmp_path):
    outcomes(Counting("old"), batch([1, 2], stored()))
    replacing = StoredResults(Store(tmp_path / "store"), MODEL, "m", replace=True)
    outcomes(Counting("new"), batch([1], replacing))
    replacing.close()
    assert [hit.result.text for hit in outcomes(None, batch([1, 2], stored()))] == ["1new", "2old"]


def test_a_new_result_that_is_often_asked_for_has_the_store_read_only_once_more(
    stored, monkeypatch
):
    reads, results = [], stored()
    monkeypatch.setattr("evalmake.engines.stored.Index", lambda *a: reads.append(a) or Index(*a))
    for _ in range(5):
        assert len(outcomes(Counting(), batch([1], results))) == 1
    assert len(reads) == 2
