"""What generating cost, and what the store saved."""

from collections.abc import Iterable, Sequence

from evalmake.cluster.attempts import Attempt
from evalmake.engines.registry import is_served
from evalmake.stages.plan.spec import PLAN, Plan
from evalmake.stages.receipts import last_result
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.numbers import UNKNOWN, Entry, duration
from evalmake.stages.report.tables import Cell, Table

_HEADER = (
    *("Device", "Attempts", "Requests", "Output tokens", "Starting", "Generating"),
    *("GPU time", "Energy"),
)
_CAPTION = (
    "Every attempt made in this working directory, failed and earlier ones too. GPU time is "
    "multiplied by the number of GPUs. Energy is the GPUs' alone. usage.csv lists each attempt."
)


def cost_table(attempts: Sequence[Attempt]) -> Table:
    by_device: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        by_device.setdefault(attempt.device or "not started", []).append(attempt)
    if len(by_device) > 1:
        by_device["Total"] = list(attempts)
    return Table(_HEADER, [_row(*each) for each in by_device.items()], 1, _CAPTION)


def savings(findings: Findings, attempts: Sequence[Attempt]) -> str:
    """Return a sentence on how much the store saved, or nothing if no model was run."""
    plan = last_result(Plan, findings.layout.receipt(PLAN.name))
    if not (plan and plan.requests):
        return ""
    cached, requests = plan.cached, plan.requests
    text = (
        f"When this run was planned, the store held {cached:,} of its {requests:,} requests "
        f"({cached / requests:.0%})."
    )
    paces = {model: _pace(attempts, model) for model in findings.outline.models}
    reused = [cell for cell in plan.cells if cell.cached]
    if not reused or not all(paces.get(cell.model) for cell in reused):
        return text
    share = cached / sum(cell.cached for cell in reused)  # Cells may have requests in common.
    saved_s = share * sum(cell.cached * paces[cell.model] for cell in reused)
    return f"{text} At the pace measured here, that saved about {duration(saved_s)} of generating."


def _pace(attempts: Iterable[Attempt], model: str) -> float:
    """Return a model's seconds per request, or 0 if it was never run here."""
    own = [attempt for attempt in attempts if model in attempt.models]
    requests = sum(attempt.requests for attempt in own)
    return sum(attempt.generate_s for attempt in own) / requests if requests else 0.0


def _row(device: str, attempts: Sequence[Attempt]) -> list[Cell]:
    on_gpus = [a for a in attempts if a.device not in (None, "cpu") and not is_served(a.engine)]
    energies = [a.energy_j for a in on_gpus if a.energy_j is not None]
    energy = f"{sum(energies) / 3600:,.1f} Wh" if energies else UNKNOWN
    figures = (
        f"{len(attempts):,}",
        f"{sum(a.requests for a in attempts):,}",
        f"{sum(a.output_tokens for a in attempts):,}",
        duration(sum(a.start_s for a in attempts)),
        duration(sum(a.generate_s for a in attempts)),
        duration(sum((a.start_s + a.generate_s) * a.gpus for a in on_gpus)) if on_gpus else "none",
        f"at least {energy}" if 0 < len(energies) < len(on_gpus) else energy,
    )
    return [device, *map(Entry, figures)]
