"""Why `sbatch` did not take a shard's job, kept for `evalmake status` and the report."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from evalmake.cluster.waiting import is_busy
from evalmake.system.atomic import write_json
from evalmake.system.layout import slurm_refusal


@dataclass(frozen=True, slots=True)
class Refusal:
    words: str  # Slurm's own

    @property
    def is_final(self) -> bool:
        return not is_busy(self.words)

    def __str__(self) -> str:
        if self.is_final:
            return f"Slurm refused the job: {self.words}. Check `set-resources` in the profile"
        return f"Slurm takes no more jobs just now, so the rest wait their turn: {self.words}"

    def write(self, plan: str, shard: str) -> None:
        write_json(slurm_refusal(plan, shard), asdict(self))

    @classmethod
    def read(cls, plan: str, shard: str) -> Self | None:
        try:
            return cls(**json.loads(slurm_refusal(plan, shard).read_bytes()))
        except (OSError, ValueError):
            return None
