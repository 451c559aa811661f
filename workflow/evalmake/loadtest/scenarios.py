"""From a load test's settings to LoadGen's runs, and their figures."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import mlperf_loadgen as loadgen

from evalmake.config.loadtests import LIMITS, LoadTest
from evalmake.loadtest.logs import Log
from evalmake.loadtest.peak import highest_valid
from evalmake.loadtest.system import System, Tally

_SCENARIOS = {"offline": "Offline", "server": "Server", "single_stream": "SingleStream"}
# LoadGen's test of a percentile needs at least 459 queries, or 64 in a single stream.
_QUERIES = {"server": 500, "single_stream": 100}
_NO_LIMIT_MS = 86_400_000
_MOST_OFFLINE_RUNS = 4
_KEEPING_UP = 0.9


@dataclass(frozen=True, slots=True)
class Outcome:
    figures: dict[str, Any]
    complaints: list[str]
    logs: str  # the name of its folder
    log: Log
    tally: Tally


class Tester:
    """Runs LoadGen as many times as one load test needs. `tried` keeps every run."""

    def __init__(self, test: LoadTest, system: System, samples: int, folder: Path) -> None:
        self._test, self._system, self._samples, self._folder = test, system, samples, folder
        self._numbers = count(1)
        self.tried: list[Outcome] = []

    def measure(self) -> Outcome:
        test = self._test
        if test.mode == "peak":
            return self._peak()
        outcome = self._run(test.target_qps or 1)
        # LoadGen sizes an offline run by the rate that it is told, so a short run calibrates.
        for _ in range(_MOST_OFFLINE_RUNS - 1 if test.scenario == "offline" else 0):
            if outcome.log.values.get("result_min_duration_met", True) or outcome.tally.failures:
                break
            outcome = self._run(1.1 * outcome.figures["samples_per_s"])
        return outcome

    def _peak(self) -> Outcome:
        def holds(rate: float) -> bool:
            outcome = self._run(rate)
            sent = outcome.log.values["result_scheduled_samples_per_sec"]
            if outcome.figures["samples_per_s"] < _KEEPING_UP * sent:
                outcome.complaints.append("queries arrived faster than they were answered")
            return not outcome.complaints

        best = highest_valid(holds, self._test.target_qps or 1)
        return next((o for o in self.tried if o.figures["target_qps"] == best), self.tried[-1])

    def _run(self, rate: float) -> Outcome:
        test, name = self._test, f"run-{next(self._numbers)}"
        queries = test.queries or _QUERIES.get(test.scenario, self._samples)
        distinct = self._samples if test.mode == "accuracy" else min(queries, self._samples)
        tally = self._system.run(_settings(test, rate, queries), distinct, self._folder / name)
        log = Log(self._folder / name)
        figures: dict[str, Any] = {"queries": tally.samples}
        figures["target_qps"] = rate if test.scenario == "server" else None
        complaints = log.complaints()
        if tally.failures:
            complaints.append(f"{len(tally.failures):,} queries failed: {tally.failures[0]}")
        if test.mode != "accuracy":
            speed = log.samples_per_s or 0.0
            figures |= {
                "samples_per_s": speed,
                "tokens_per_s": speed * tally.tokens / tally.samples,
            }
            figures |= log.latencies_ms() | {"short_answers": tally.short}
            complaints += _over_limits(test, figures)
        self.tried.append(Outcome(figures, complaints, name, log, tally))
        return self.tried[-1]


def _settings(test: LoadTest, rate: float, queries: int) -> Any:
    settings = loadgen.TestSettings()
    settings.scenario = getattr(loadgen.TestScenario, _SCENARIOS[test.scenario])
    is_timed = test.mode != "accuracy"
    settings.mode = loadgen.TestMode.PerformanceOnly if is_timed else loadgen.TestMode.AccuracyOnly
    settings.min_duration_ms = round(test.min_duration_s * 1000)
    settings.min_query_count = queries
    settings.sample_concatenate_permutation = test.scenario == "offline"
    settings.offline_expected_qps = settings.server_target_qps = rate
    settings.use_token_latencies = is_timed
    whole = test.latency_ms or _NO_LIMIT_MS
    settings.server_target_latency_ns = round(whole * 1e6)
    settings.ttft_latency = round((test.first_token_ms or whole) * 1e6)
    settings.tpot_latency = round((test.per_token_ms or whole) * 1e6)
    return settings


def _over_limits(test: LoadTest, figures: dict[str, Any]) -> list[str]:
    """Return a sentence for each latency limit that was exceeded.

    With token latencies on, LoadGen does not check the whole latency, nor any single stream.
    """
    found = {key: figures.get(key.replace("_ms", "_p99_ms"), 0) for key in LIMITS}
    return [
        f"the 99th percentile is {found[key]:,.1f} ms, over `{key}: {limit:g}`"
        for key in LIMITS
        if (limit := getattr(test, key)) and found[key] > limit
    ]
