"""Share the page's budget of bytes and of samples among the tasks."""

from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.page.packing import Packed, pack_task

_WORTH_REPACKING = 0.1  # the least share of a budget that is handed out a second time


def pack_samples(findings: Findings, most_bytes: int) -> list[Packed]:
    """Pack each task's samples. Tasks get equal room, and what one leaves goes to the others."""
    by_task: dict[str, list[Scored]] = {}
    for cell in findings.scored:
        by_task.setdefault(cell.task, []).append(cell)
    most_samples = findings.outline.max_samples
    spare_bytes, spare_samples = most_bytes, most_samples
    waiting = sorted(by_task, key=lambda task: sum(c.counts["samples"] for c in by_task[task]))
    packed: dict[str, Packed] = {}
    for _ in range(2):  # Only after the first round is it known what the last tasks leave.
        for done, task in enumerate(waiting):
            shares = len(waiting) - done
            own = pack_task(findings, by_task[task], spare_bytes // shares, spare_samples // shares)
            spare_bytes, spare_samples = spare_bytes - own.size, spare_samples - own.samples
            packed[task] = own
        has_bytes = spare_bytes > _WORTH_REPACKING * most_bytes
        has_samples = spare_samples > _WORTH_REPACKING * most_samples
        waiting = [
            task
            for task, own in packed.items()
            if (has_bytes if own.lacks_bytes else own.left_out and has_samples)
        ]
        spare_bytes += sum(packed[task].size for task in waiting)
        spare_samples += sum(packed[task].samples for task in waiting)
    return [packed[task] for task in findings.outline.tasks if task in packed]
