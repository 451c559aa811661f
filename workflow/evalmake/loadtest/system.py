"""An engine as LoadGen's system under test."""

import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import mlperf_loadgen as loadgen

from evalmake.engines.inbox import Inbox
from evalmake.engines.interface import Engine
from evalmake.engines.runner import run_without_store
from evalmake.store.requests import Failure, FirstToken, Generation, Request

# With token latencies on, LoadGen logs an error for each answer of fewer tokens.
_FEWEST_TOKENS = 2


@dataclass(slots=True)
class Tally:
    """Counts that LoadGen's own logs lack."""

    samples: int = 0
    tokens: int = 0
    short: int = 0  # answers that LoadGen was told had two tokens
    failures: list[str] = field(default_factory=list)
    answers: dict[int, Generation] = field(default_factory=dict)  # by index, in accuracy mode


class System:
    """Passes LoadGen's queries to an engine.

    LoadGen gets a thread of its own, so that an engine's error is raised at once.
    """

    def __init__(self, engine: Engine, request_at: Callable[[int], Request], count: int) -> None:
        self._engine, self._request_at, self._count = engine, request_at, count

    def run(self, settings: Any, distinct: int, folder: Path) -> Tally:
        """Run one test on `distinct` of the samples, and write its logs to `folder`."""
        inbox, tally = Inbox(), Tally()
        timed = settings.use_token_latencies and settings.scenario != loadgen.TestScenario.Offline
        keep = settings.mode == loadgen.TestMode.AccuracyOnly
        begun: set[int] = set()

        def requests(samples: Sequence[tuple[int, int]]) -> Iterator[Request]:
            for number, index in samples:
                yield replace(self._request_at(index), key=f"{number} {index}", streamed=timed)

        def issue(samples: Sequence[Any]) -> None:  # It must neither block nor raise.
            inbox.put(requests([(sample.id, sample.index) for sample in samples]))

        folder.mkdir(parents=True)
        arguments = issue, inbox, settings, distinct, folder
        thread = threading.Thread(target=self._drive, args=arguments, daemon=True)
        thread.start()
        for event in filter(None, inbox.answers(partial(run_without_store, self._engine))):
            number, index = map(int, event.key.split())
            if timed and number not in begun:
                begun.add(number)
                loadgen.FirstTokenComplete([loadgen.QuerySampleResponse(number, 0, 0)])
            if isinstance(event, FirstToken):
                continue
            begun.discard(number)
            if isinstance(event, Failure):  # LoadGen would wait for ever for a dropped sample.
                tally.failures.append(event.error)
                event = Generation(event.key, "", [], "stop")
            assert isinstance(event, Generation)
            _complete(number, event)
            tally.samples += 1
            tally.tokens += event.output_tokens
            tally.short += event.output_tokens < _FEWEST_TOKENS
            if keep:
                tally.answers[index] = event
        thread.join()
        return tally

    def _drive(self, issue: Any, inbox: Inbox, settings: Any, distinct: int, folder: Path) -> None:
        try:
            logs = loadgen.LogSettings()
            logs.log_output.outdir, logs.enable_trace = str(folder), False
            logs.log_output.copy_summary_to_stdout = False
            system = loadgen.ConstructSUT(issue, lambda: None)
            library = loadgen.ConstructQSL(self._count, distinct, lambda _: None, lambda _: None)
            # An `audit.config` in the working directory would override the settings.
            loadgen.StartTestWithLogSettings(system, library, settings, logs, str(folder / "none"))
            loadgen.DestroyQSL(library)
            loadgen.DestroySUT(system)
        finally:
            inbox.close()


def _complete(number: int, answer: Generation) -> None:
    """Hand LoadGen an answer: as 32-bit token ids or, from a server, as text in UTF-8."""
    data = array("i", answer.tokens) if answer.tokens else array("B", answer.text.encode())
    address, tokens = data.buffer_info()[0], max(answer.output_tokens, _FEWEST_TOKENS)
    response = loadgen.QuerySampleResponse(number, address, len(data) * data.itemsize, tokens)
    loadgen.QuerySamplesComplete([response])
