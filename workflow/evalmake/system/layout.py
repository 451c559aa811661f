"""Where every file lives. Everything under `work/` and `.evalmake/` but the store is private."""

from dataclasses import dataclass
from pathlib import Path

# What must outlive `results/`, or be found by jobs that do not see the config.
STATE = Path(".evalmake")
PINS = STATE / "pins.json"
HASHES = STATE / "hashes"
INDEXES = STATE / "indexes"
DOWNLOADS = STATE / "downloads"
HISTORY = STATE / "history"
SAVED_RUNS = STATE / "runs"
PLANS = STATE / "plans"
ATTEMPTS = STATE / "attempts"
SAVINGS = STATE / "savings"
LOAD_TESTS = STATE / "loadtests"
DRIVERS = STATE / "drivers"
LAST_RUN = STATE / "last_run.json"
TRACKERS = STATE / "trackers"
OVERLAYS = STATE / "overlays"
CHECKPOINTS = STATE / "checkpoints"
STAND_INS = STATE / "stand_ins"
IN_MEMORY = STATE / "in_memory"
HELD = "_held-"  # begins the name of a folder of hard links to a checkpoint's files
SUBMITTED = STATE / "submitted"

JUDGE = "~judge"  # how the name of a model ends if it is a judge
LOAD_PLAN = "load"  # how the name of a plan begins if its shards are load tests
SERVED = "served-"  # how the name of a shard begins if a server answers it


def history_file(model: str, task: str) -> Path:
    """Return the file of what a cell asked for when it was last complete."""
    return HISTORY / model / f"{task}.json"


def shard_file(plan: str, shard: str) -> Path:
    return PLANS / plan / f"{shard}.json"


def shard_marker(plan: str, shard: str) -> Path:
    return PLANS / plan / f"{shard}.done"


def load_marker(plan: str, shard: str) -> Path:
    return PLANS / plan / f"{shard}.measured"


def shard_log(plan: str, shard: str) -> Path:
    return PLANS / plan / f"{shard}.log"


def claims_folder(plan: str) -> Path:
    return PLANS / plan / "claims"


def slurm_refusal(plan: str, shard: str) -> Path:
    """Return the file of Slurm's reason for not taking, or never starting, a shard's job."""
    return PLANS / plan / f"{shard}.refused"


def table_of(receipt: Path) -> Path:
    """Return the Parquet file beside the JSON file that describes it."""
    return receipt.with_suffix(".parquet")


@dataclass(frozen=True, slots=True)
class Layout:
    """The files under `results/`. A step is named by its stage and its model, task or both."""

    results: Path
    # Patterns of all the files that are made for one cell.
    cell_outputs = ("samples/*/*.parquet", "datasets/*/*.*.jsonl")

    def _job(self, folder: str, stage: str, names: tuple[str, ...], suffix: str) -> Path:
        *parents, last = (stage, *names)
        return self.results.joinpath(folder, *parents, last + suffix)

    @property
    def jobs(self) -> Path:
        """Return the folder of the running driver's orders to its jobs."""
        return self.results / "work" / "jobs"

    def receipt(self, stage: str, *names: str) -> Path:
        """Return the file that says what a step did, or why it could not."""
        return self._job("work", stage, names, ".json")

    def table(self, stage: str, *names: str) -> Path:
        """Return the file of the rows that a step made."""
        return table_of(self.receipt(stage, *names))

    def log(self, stage: str, *names: str) -> Path:
        return self._job("logs", stage, names, ".log")

    @property
    def lock(self) -> Path:
        return self.results / "lock.yaml"

    def dataset(self, model: str, task: str, form: str) -> Path:
        return self.results / "datasets" / model / f"{task}.{form}.jsonl"

    def submission(self, benchmark: str, model: str, task: str) -> Path:
        """Return the folder of a submission to a benchmark's leaderboard."""
        return self.results / benchmark / model / task

    def samples(self, model: str, task: str) -> Path:
        return self.results / "samples" / model / f"{task}.parquet"
