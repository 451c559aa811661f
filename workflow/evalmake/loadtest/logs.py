"""Read LoadGen's log of one run."""

import json
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError

PERCENTILES = (50, 90, 95, 99)
# Each of our measures, and the key of its percentiles in the log.
LATENCIES = {
    "latency": "result_{}.00_percentile_latency_ns",
    "first_token": "result_first_token_{}.00_percentile_latency_ns",
    "per_token": "result_time_per_output_token_{}.00_percentile_ns",
}
_MARK = ":::MLLOG "


class Log:
    def __init__(self, folder: Path) -> None:
        self.values: dict[str, Any] = {}
        self.errors: list[str] = []
        text = (folder / "mlperf_log_detail.txt").read_text(encoding="utf-8", errors="replace")
        for line in (line for line in text.splitlines() if line.startswith(_MARK)):
            try:
                entry = json.loads(line.removeprefix(_MARK), strict=False)
            except ValueError:
                continue  # It writes an infinite or undefined figure as no JSON reader takes it.
            self.values[entry["key"]] = entry["value"]
            if entry["metadata"].get("is_error"):
                self.errors.append(str(entry["value"]))
        if not self.values:
            raise EvalmakeError(f"LoadGen left no log in {folder}")

    @property
    def samples_per_s(self) -> float | None:
        keys = "samples_per_second", "completed_samples_per_sec", "qps_with_loadgen_overhead"
        return next(filter(None, (self.values.get(f"result_{key}") for key in keys)), None)

    def latencies_ms(self) -> dict[str, float]:
        return {
            f"{name}_p{percent}_ms": self.values[key.format(percent)] / 1e6
            for name, key in LATENCIES.items()
            for percent in PERCENTILES
            if key.format(percent) in self.values
        }

    def complaints(self) -> list[str]:
        """Return why the run is invalid. Logged errors count, though LoadGen calls it VALID."""
        found = []
        if self.values.get("result_validity", "VALID") != "VALID":
            reason = str(self.values.get("result_invalid_reason", "")).replace("*", "")
            found.append(f"LoadGen found it INVALID: {' '.join(reason.split())}")
        if self.errors:
            found.append(f"LoadGen logged {len(self.errors):,} error(s): {self.errors[0]}")
        return found
