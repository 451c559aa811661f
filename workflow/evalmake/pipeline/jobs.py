"""Group the steps that are out of date into a few Snakemake jobs, and answer the rules' questions.

Each run has a folder of its own for its jobs' orders and markers. So Snakemake finds no marker
and runs every job, and a job of an earlier run can tell that it is no longer wanted.
"""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalmake.errors import some
from evalmake.pipeline.orders import Duty, Order
from evalmake.pipeline.run import Run
from evalmake.stages.plan.spec import PLAN
from evalmake.stages.receipts import last_result, to_json
from evalmake.stages.steps import Step
from evalmake.stages.workspace import Capacity
from evalmake.system.atomic import write_json
from evalmake.system.digests import digest

_MOST_SIDE_BY_SIDE = 8  # Each job pays for its imports again.


@dataclass(frozen=True, slots=True)
class Scheduler:
    """What is asked of Snakemake. It knows the answers only once the Snakefile is parsed."""

    local_cores: Callable[[], int]
    capacity: Callable[[], Capacity]
    is_forced: Callable[[str, Collection[Path]], bool]  # a rule, or one of these files
    wait_for_checkpoint: Callable[[str], object]  # It raises until that rule has run.
    note_new_file: Callable[[Path], None]
    cannot_write: Callable[[OSError], None]


class Jobs:
    def __init__(self, run: Run, scheduler: Scheduler) -> None:
        self.run, self._scheduler = run, scheduler
        self.folder = run.layout.jobs / secrets.token_hex(4)
        self._pending: dict[Path, bool] = {}
        self._plans_before: dict[Path, frozenset[Step]] = {}
        self._plans: dict[Step, Any] = {}
        self._names: dict[Path, str] = {}  # of each step's job, such as "score/2"
        self._steps: dict[str, list[Step]] = {}
        self._headings: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def marker(self, job: str) -> Path:
        """Return the file that says that a job has run."""
        return self.folder / f"{job}.done"

    def order(self, job: str) -> Path:
        """Return the file that tells a job what to do."""
        path, steps = self.folder / f"{job}.json", self._steps_of(job)
        if not path.exists():
            capacity, heading = self._scheduler.capacity(), self._headings.get(job, "")
            order = Order.of(self.run, steps, capacity, heading)
            order = replace(order, standby=self._standby_address(steps[0].stage.name))
            try:
                write_json(path, to_json(order))
            except OSError as error:
                self._scheduler.cannot_write(error)
            self._scheduler.note_new_file(path)
            if not steps[0].names:
                self._date(path, steps[0])
        return path

    def before(self, job: str) -> list[Path]:
        """Return the outputs of the jobs that must end before this one begins."""
        steps = self._steps_of(job)
        if not any(map(self.is_pending, steps)):
            return []
        earlier = dict.fromkeys(self.run.steps[path] for step in steps for path in step.after)
        shards = [marker for step in steps for marker in self.shards_of(step)]
        return list(dict.fromkeys([*self.outputs_of(list(earlier)), *shards]))

    def outputs_of(self, steps: Sequence[Step]) -> list[Path]:
        """Return an output of the job of each of these steps that has yet to be done."""
        pending = [step for step in steps if self.is_pending(step)]
        jobs = {self._job_of(step): step for step in pending}
        return [
            s.outputs[0] if s.outputs and not s.names else self.marker(j) for j, s in jobs.items()
        ]

    def is_pending(self, step: Step) -> bool:
        if step.receipt not in self._pending:
            self._pending[step.receipt] = (
                step.receipt not in self.run.current
                or self._scheduler.is_forced(step.stage.name, step.outputs)
                or any(self.is_pending(self.run.steps[path]) for path in step.inputs)
            )
        return self._pending[step.receipt]

    def shards_of(self, step: Step) -> list[Path]:
        """Return the markers of the shards that a step reads the results of."""
        markers: list[Path] = []
        for plan in (self.run.steps[path] for path in step.after):
            if plan.stage.is_plan:
                if plan not in self._plans:
                    self._scheduler.wait_for_checkpoint(plan.stage.name)
                    self._plans[plan] = last_result(plan.stage.result, plan.receipt)
                markers += self._plans[plan].markers(step.names) if self._plans[plan] else []
        return markers

    def duties(self, targets: Iterable[Step]) -> list[Duty]:
        """Return a duty for each stage that these steps need. The later ones wait for the plan."""
        needed, unseen = set[Step](), [step for step in targets if self.is_pending(step)]
        while unseen:
            if (step := unseen.pop()) not in needed:
                needed.add(step)
                unseen += self._pending_before(step)
        by_stage = defaultdict[str, list[Step]](list)
        for step in filter(needed.__contains__, self.run.steps.values()):
            by_stage[step.stage.name].append(step)
        return [
            Duty(
                self._standby_address(name),
                steps[0].stage.entry_point,
                list(dict.fromkeys(step.imports for step in steps)),
                self.marker(PLAN.name) if all(map(self._upstream_plans, steps)) else None,
            )
            for name, steps in by_stage.items()
        ]

    def _standby_address(self, stage: str) -> str:
        """With a null byte in front, Linux makes no file for a socket, so none is left behind."""
        return f"\0evalmake-{digest(str(self.folder.absolute()))[:16]}-{stage}"

    def _steps_of(self, job: str) -> list[Step]:
        """A stage that has one step for the whole run has one job, of the stage's name."""
        return self._steps.get(job) or [self.run.step(job)]

    def _job_of(self, step: Step) -> str:
        if not step.names:
            return step.stage.name
        if step.receipt not in self._names:
            self._group(step)
        return self._names[step.receipt]

    def _group(self, first: Step) -> None:
        """Make the jobs of all the steps that can be told apart at the same time as this one."""
        stage, groups = first.stage, defaultdict[Hashable, list[Step]](list)
        for step in self.run.graph.of_stage(stage):
            if self.is_pending(step) and self._upstream_plans(step) == self._upstream_plans(first):
                groups[self._awaited_shards(step) if stage.follows_shards else None].append(step)
        most = min(self._scheduler.local_cores(), _MOST_SIDE_BY_SIDE)
        for steps in groups.values():
            labels = some((" on ".join(step.names) for step in steps), 2)
            self._headings[f"{stage.name}/{self._counts[stage.name] + 1}"] = (
                f"{stage.name}: {labels}"
            )
            for part in _split(steps, max(most // len(groups), 1)):
                self._counts[stage.name] += 1
                job = f"{stage.name}/{self._counts[stage.name]}"
                self._steps[job] = part
                self._names |= {step.receipt: job for step in part}

    def _pending_before(self, step: Step) -> list[Step]:
        return [each for path in step.after if self.is_pending(each := self.run.steps[path])]

    def _upstream_plans(self, step: Step) -> frozenset[Step]:
        if step.receipt not in self._plans_before:
            earlier = self._pending_before(step)
            plans = frozenset(each for each in earlier if each.stage.is_plan)
            self._plans_before[step.receipt] = plans.union(*map(self._upstream_plans, earlier))
        return self._plans_before[step.receipt]

    def _awaited_shards(self, step: Step) -> frozenset[Path]:
        earlier = (each for each in self._pending_before(step) if each.stage.follows_shards)
        return frozenset(self.shards_of(step)).union(*map(self._awaited_shards, earlier))

    def _date(self, order: Path, step: Step) -> None:
        """Snakemake remakes a step's own files if the order is newer, so see that it is or not."""
        if not self.is_pending(step):
            os.utime(order, (0, 0))
            return
        now = order.stat().st_mtime
        for output in step.outputs:
            if output.exists() and output.stat().st_mtime >= now:
                os.utime(output, (now - 2, now - 2))


def _split(steps: Sequence[Step], most: int) -> list[list[Step]]:
    """Deal steps out to at most so many jobs, of about equal size."""
    units = defaultdict(list)
    for step in steps:
        units[step.names[:1] if step.stage.keeps_models_whole else step.names].append(step)
    parts: list[list[Step]] = [[] for _ in range(min(most, len(units)))]
    for number, unit in enumerate(units.values()):
        parts[number * len(parts) // len(units)] += unit
    return parts
