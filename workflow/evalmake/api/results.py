"""`evalmake.load_results`."""

import os
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from evalmake.errors import EvalmakeError, suggest

# Names stay text, even `007` and `NA`.
_TEXT = (
    *("model", "baseline", "task", "metric", "group", "name", "shard", "attempt", "job_id"),
    *("variant", "reference", "chosen", "by", "row", "task_version", "weights", "data"),
)


@dataclass(frozen=True)
class Results:
    """A DataFrame for each CSV file of a run. `loadtests` is empty if there were none."""

    folder: Path
    summary: pd.DataFrame
    comparisons: pd.DataFrame
    groups: pd.DataFrame
    usage: pd.DataFrame
    loadtests: pd.DataFrame
    ablations: pd.DataFrame
    selection: pd.DataFrame
    protocol: pd.DataFrame

    def samples(self, model: str | None = None, task: str | None = None) -> pd.DataFrame:
        """Return the samples of a model, a task, both or all, with `model` and `task` columns."""
        cells = {
            (p.parent.name, p.stem): p for p in sorted(self.folder.glob("samples/*/*.parquet"))
        }
        for at, name in enumerate((model, task)):
            known = sorted({cell[at] for cell in cells})
            if name is not None and name not in known:
                raise EvalmakeError(f"there are no samples of '{name}'. {suggest(name, known)}")
            cells = {cell: path for cell, path in cells.items() if name in (None, cell[at])}
        frames = [_labelled(pd.read_parquet(path), *cell) for cell, path in cells.items()]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def load_results(folder: str | os.PathLike[str] = "results") -> Results:
    """Read a run's results as pandas DataFrames."""
    if not Path(folder, "summary.csv").exists():
        raise EvalmakeError(f"{folder} has no summary.csv. Run snakemake first")
    names = [field.name for field in fields(Results) if field.name != "folder"]
    return Results(Path(folder).absolute(), *(_read(Path(folder, f"{n}.csv")) for n in names))


def _read(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame()
    return pd.read_csv(path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values="")


def _labelled(frame: pd.DataFrame, model: str, task: str) -> pd.DataFrame:
    frame = frame.rename(columns={"model": "row.model", "task": "row.task"})
    frame.insert(0, "model", model)
    frame.insert(1, "task", task)
    return frame
