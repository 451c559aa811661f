"""A job's instructions."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Spec:
    stage: str
    names: list[str]  # its model, its task, both or neither
    recipe: str  # a hash of `wanted`, of the stage's code, and of the recipes upstream
    wanted: dict[str, Any]
    hints: dict[str, Any]  # what cannot change the result, such as line numbers for messages
    results: str
    nonce: str  # so that Snakemake's checksums cannot make a rewritten spec look unchanged

    @property
    def layout(self) -> Layout:
        return Layout(Path(self.results))

    @property
    def receipt(self) -> Path:
        return self.layout.receipt(self.stage, *self.names)

    @property
    def table(self) -> Path:
        return self.layout.table(self.stage, *self.names)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))
