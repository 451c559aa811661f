"""One job: its recipe, whether it is done, and the spec file that makes Snakemake redo it."""

import os
import secrets
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evalmake.jobs.spec import Spec
from evalmake.pipeline.sources import code_hash
from evalmake.receipts import is_current, read_receipt
from evalmake.system.atomic import write_json
from evalmake.system.digests import digest
from evalmake.system.layout import Layout


@dataclass
class Job:
    layout: Layout
    stage: str
    names: tuple[str, ...]
    wanted: dict[str, Any]
    after: Sequence["Job"] = ()  # the jobs whose outputs it reads
    hints: dict[str, Any] = field(default_factory=dict)
    outputs: Sequence[Path] = ()  # that Snakemake is told of, if not just its receipt
    forced: bool = False
    late_hints: Callable[[], dict[str, Any]] = (
        dict  # that are not known while the Snakefile is parsed
    )

    @cached_property
    def recipe(self) -> str:
        # `repr` keeps the order of keys, which matters in a JSON schema.
        return digest(code_hash(self.stage), repr(self.wanted), [job.recipe for job in self.after])

    @property
    def receipt(self) -> Path:
        return self.layout.receipt(self.stage, *self.names)

    @cached_property
    def current(self) -> bool:
        """Whether it was done, as now wanted, when the Snakefile was parsed."""
        if self.forced or not all(job.current for job in self.after):
            return False
        made = all(output.exists() for output in self.outputs)
        return made and is_current(read_receipt(self.receipt), self.recipe)

    @cached_property
    def spec(self) -> Path:
        """Named by its recipe, so that a dry run of another config disturbs no running job."""
        path = self.layout.specs(self.stage, *self.names) / f"{self.recipe}.json"
        if not (self.current and path.exists()):
            results, nonce = str(self.layout.results), secrets.token_hex(8)
            hints = self.hints | self.late_hints()
            spec = Spec(
                self.stage, list(self.names), self.recipe, self.wanted, hints, results, nonce
            )
            write_json(path, asdict(spec))
            self._age_outputs(path.stat().st_mtime)
        return path

    def _age_outputs(self, now: float) -> None:
        """Snakemake would keep an output from the same second, or dated in the future."""
        for output in self.outputs or [self.receipt]:
            if output.exists() and output.stat().st_mtime >= now:
                os.utime(output, (now - 2, now - 2))

    def drop_other_specs(self) -> None:
        for path in self.spec.parent.glob("*.json"):
            if path != self.spec:
                path.unlink(missing_ok=True)
