"""What the store knows of a conversation that several jobs have had a part in."""

from contextlib import closing, suppress

import pytest

from evalmake.config.models import Weights
from evalmake.engines.runner import Hit, Runner
from evalmake.engines.stored import StoredResults
from evalmake.engines.stream import take_ready
from evalmake.models.served import describe_served
from evalmake.stages.generate.conversations.scheduler import Scheduler
from evalmake.store.conversations import keys_resting_on
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.requests import Decoding, Generation, Request
from evalmake.tasks.conversation.script import Scenario, Script, Style

MODEL = describe_served(
    Weights(path="m", engine="openai", options={"base_url": "http://localhost"})
)
STYLE = Style(
    mode="chat",
    chat_template=None,
    chat_template_args={},
    reasoning_tags=("<think>", "</think>"),
    tool_format=None,
)


class Killed(Exception):
    pass


class Agreeing:
    """Says yes, until it is killed after `turns` answers."""

    def __init__(self, version, turns=99):
        self.made_by, self.keys, self._turns = {"engine": version}, [], turns

    def run(self, requests):
        stream, ended = iter(requests), False
        while not ended:
            ready, ended = take_ready(stream, 8)
            for request in ready:
                if len(self.keys) == self._turns:
                    raise Killed
                self.keys.append(request.key)
                yield Generation(request.key, "Yes", [], "stop")
            yield None


@pytest.fixture
def store(here):
    return Store(here / "store")


def hold(store, engine, row=0, max_tokens=9):
    """Hold a conversation of three turns, and return its record unless the engine is killed."""
    script = Script(
        scenario=Scenario(turns=["Sure?", "Quite sure?"], max_turns=3),
        style=STYLE,
        messages=[{"role": "user", "content": "Is it so?"}],
        decoding=Decoding(max_tokens=max_tokens).to_json(),
        opening="opening",
    )
    results = StoredResults(store, MODEL, "m", {"attempt": str(row)}, notes_makers=True)
    scheduler, runner = Scheduler("", lambda _: None), Runner(lambda _: engine)
    request = Request(f"{row:032x}", [], Decoding())
    begun = scheduler.begin(request, script.model_dump_json(), MODEL, results)
    with closing(results), closing(scheduler), suppress(Killed):
        for event in filter(None, runner.run(scheduler.among(begun, runner))):
            scheduler.take(event.result if isinstance(event, Hit) else event)
    index = Index(store, MODEL.identity)
    records = index.records(range(len(index.keys)))
    return next((record for record in records if record["key"] == request.key), None)


def test_a_conversation_is_credited_to_the_engines_that_made_its_turns(store):
    assert hold(store, Agreeing("old", turns=1)) is None
    finished, replayed = hold(store, Agreeing("new")), hold(store, Agreeing("newest"), row=1)
    for record in (finished, replayed):
        assert record["made_by"]["engine"] == "new"
        assert record["conversation"]["also_made_by"] == [{"engine": "old"}]


def test_a_stored_step_that_leads_to_another_turn_names_that_too(store):
    """Or `forget` would miss the later turns of a killed run, and `prune` would drop them."""
    hold(store, Agreeing("v"))
    assert hold(store, engine := Agreeing("v", turns=2), row=1, max_tokens=10) is None
    assert keys_resting_on(Index(store, MODEL.identity), {engine.keys[1].encode()})
    hold(store, Agreeing("v"), row=1, max_tokens=10)
    lines = [
        line for path in store.segments(MODEL.identity) for line in path.open() if line.strip()
    ]
    assert len(lines) == len(Index(store, MODEL.identity).keys), "Nothing is stored twice."
