"""Score code by running it with its tests: accuracy and pass@K."""

import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.scorers.code.solution import runnable, solution_in
from evalmake.scorers.metric import rates
from evalmake.scorers.samples_metrics import pass_at, pass_sizes
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row
from evalmake.system.templates import Template, TemplateMistake

DEFAULT_PROGRAM = "{{ completion }}\n\n{{ target }}"
_MOST_AT_ONCE = 8


class CodeScorer:
    def __init__(self, setup: Setup) -> None:
        options = setup.options
        self._program = Template("program", options.get("program", DEFAULT_PROGRAM))
        self._sandbox = Sandbox(options.get("timeout_s", 10), options.get("memory_mb", 2048))
        self._pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE))
        self._sizes, self._cut_blocks = pass_sizes(setup.n), 0
        self.columns: dict[str, pa.DataType] = {"error": pa.string()}
        self.metrics = [*rates(*(f"pass@{k}" for k in self._sizes)), *setup.metrics]

    @property
    def notices(self) -> list[str]:
        advice = "For a chat model, set `sampling: {stop: []}`"
        cut = f"a stop string ended {self._cut_blocks:,} answers before their code did. {advice}"
        return [cut] if self._cut_blocks else []

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        drafts = [[self._draft(item, row) for row in responses] for item, responses in batch]
        programs = list({program for item in drafts for program, _ in item if program})
        endings = dict(zip(programs, self._pool.map(self._sandbox.run, programs), strict=True))
        for (_, responses), item in zip(batch, drafts, strict=True):
            samples = [sample | _verdict(endings[p]) if p else sample for p, sample in item]
            self._cut_blocks += sum(map(_was_cut, responses, samples))
            right = sum(sample["score"] == 1 for sample in samples)
            values = {f"pass@{k}": pass_at(k, right, len(samples)) for k in self._sizes}
            yield Scored(samples, values | {"accuracy": fmean(s["score"] for s in samples)})

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _draft(self, item: Row, row: Row) -> tuple[str | None, Row]:
        """The program to run, if there is any code, and what is known of the sample so far."""
        fields, target = json.loads(item["fields"]), "\n".join(item["targets"])

        def program(code: str) -> str:
            try:
                return self._program.text(fields, completion=code, target=target)
            except TemplateMistake as error:
                raise EvalmakeError(f"item {item['id']}: the scorer's {error}") from None

        code, rule = solution_in(row["answer"] or "", program)
        if not code.strip():
            rule = "unfinished-reasoning" if row["answer"] is None else "no-code"
            return None, {"extracted": None, "score": 0.0, "outcome": "unparsed", "rule": rule}
        return runnable(code, program), {"extracted": code, "rule": rule}


def _was_cut(response: Row, sample: Row) -> bool:
    """Say whether a chat reply failed because a stop string came before its code or inside it."""
    is_open = any((response["answer"] or "").count(fence) % 2 for fence in ("```", "~~~"))
    return bool(response["stop"] and not sample["score"] and (is_open or not sample["extracted"]))


def _verdict(error: str | None) -> Row:
    return {"score": float(not error), "outcome": "wrong" if error else "correct", "error": error}
