"""Keep many conversations going in one stream of requests.

A turn joins the stream as soon as the one before it is answered. Environments are waited for on
threads, so the engine never is. All else happens between the engine's steps.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any

from evalmake.engines.runner import Batch, Runner
from evalmake.engines.stored import StoredResults
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.stages.generate.conversations.conversation import Conversation, Need
from evalmake.stages.generate.conversations.environments import Host, Session, UserSession
from evalmake.stages.generate.conversations.python import PythonSession
from evalmake.stages.generate.conversations.voice import Voice
from evalmake.store.requests import Failure, Generation, Request, Result
from evalmake.tasks.conversation.script import Script

_MOST_OPEN = 4096
_STEPS_FOR_A_CORE = 4  # at once. Many environments mostly wait.
_IDLE_S = 0.02


class Scheduler:
    """`on_end` gets each conversation's outcome, under the key of its row."""

    def __init__(self, salt: str, on_end: Callable[[Generation | Failure], None]) -> None:
        self._salt, self._on_end = salt, on_end
        self._open: dict[Conversation, Generator[Need, Any, Generation | Failure]] = {}
        self._with_process: set[Conversation] = set()
        self._texts: dict[Voice, list[tuple[Conversation, str]]] = defaultdict(list)
        self._unsent: list[tuple[Conversation, Request]] = []
        self._asking: dict[str, list[Conversation]] = defaultdict(list)
        self._stepped: SimpleQueue[tuple[Conversation, Future[Any]]] = SimpleQueue()
        self._threads = ThreadPoolExecutor(_STEPS_FOR_A_CORE * len(os.sched_getaffinity(0)))
        self._voices: dict[tuple[int, str], Voice] = {}
        self._tokenizers: dict[str, Any] = {}
        self._hosts: dict[str, Host] = {}
        self._sandbox = cache(Sandbox)

    def begin(
        self, row: Request, script_json: str, model: ResolvedModel, results: StoredResults
    ) -> Iterator[None]:
        """Open a conversation, yielding until there is room for it."""
        script = Script.model_validate_json(script_json)
        environment = script.scenario.environment if script.scenario.code else None
        while len(self._open) >= _MOST_OPEN or (
            environment and len(self._with_process) >= environment.concurrency
        ):
            yield None
        voice = self._voice(model, script)
        session = self._session(script, voice)
        conversation = Conversation(row, script, voice, session, results)
        self._open[conversation] = conversation.course()
        if environment:
            self._with_process.add(conversation)
        self._advance(conversation, lambda: None)

    def among(self, batches: Iterable[Batch | None], runner: Runner) -> Iterator[Batch | None]:
        """Yield the turns that are ready, ahead of other batches, until all conversations end."""
        for batch in batches:
            yield from self._ready(may_wait=batch is None and not runner.has_work_in_flight)
            yield batch
        while self._open:
            yield from self._ready(may_wait=not runner.has_work_in_flight)
            yield None

    def take(self, outcome: Result | Failure) -> None:
        """Pass an outcome on to the conversations that wait for it, if any do."""
        for conversation in self._asking.pop(outcome.key, ()):
            self._advance(conversation, lambda: outcome)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for host in self._hosts.values():
            host.close()
        for conversation in self._open:
            if conversation.session:
                conversation.session.close()

    def _ready(self, may_wait: bool) -> Iterator[Batch]:
        waits = may_wait and bool(self._open) and not (self._asking or self._texts)
        with suppress(Empty):
            while True:
                conversation, step = self._stepped.get(waits, _IDLE_S)
                self._advance(conversation, step.result)
                waits = False
        while self._texts:
            voice, waiting = self._texts.popitem()
            encoded = voice.encoder.encode([text for _, text in waiting])  # on every core
            for (conversation, _), tokens in zip(waiting, encoded, strict=True):
                self._advance(conversation, partial(list, tokens))

        by_store: dict[StoredResults, list[tuple[Conversation, Request]]] = defaultdict(list)
        for conversation, request in self._unsent:
            by_store[conversation.results].append((conversation, request))
        self._unsent = []
        for results, turns in by_store.items():
            for conversation, request in turns:
                self._asking[request.key].append(conversation)
            yield Batch([request for _, request in turns], results)

    def _advance(self, conversation: Conversation, awaited: Callable[[], Any]) -> None:
        """Give a conversation what it waited for, or that error, and see to its next need."""
        course = self._open[conversation]
        try:
            resume = partial(course.send, awaited())
        except Exception as error:
            resume = partial(course.throw, error)
        try:
            need = resume()
        except StopIteration as end:
            del self._open[conversation]
            self._with_process.discard(conversation)
            if conversation.session:
                conversation.session.close()
            self._on_end(end.value)
            return

        if isinstance(need, str):
            self._texts[conversation.voice].append((conversation, need))
        elif isinstance(need, Request):
            self._unsent.append((conversation, need))
        else:
            step = self._threads.submit(need)
            step.add_done_callback(lambda done: self._stepped.put((conversation, done)))

    def _voice(self, model: ResolvedModel, script: Script) -> Voice:
        if (key := (id(model), script.style.model_dump_json())) not in self._voices:
            if model.prompting not in self._tokenizers:
                self._tokenizers[model.prompting] = None if model.served else load_tokenizer(model)
            tokenizer = self._tokenizers[model.prompting]
            self._voices[key] = Voice(model, tokenizer, script.style, self._salt)
        return self._voices[key]

    def _session(self, script: Script, voice: Voice) -> Session | None:
        if not (environment := script.scenario.environment):
            return None
        if environment.is_python:
            sandbox = partial(self._sandbox, environment.timeout_s, environment.memory_mb)
            return PythonSession(sandbox, environment.is_fenced, voice.can_continue)
        if environment.name not in self._hosts:
            self._hosts[environment.name] = Host(environment.name, script.scenario.code)
        return UserSession(self._hosts[environment.name], script, environment.timeout_s)
