"""What a shard asks of the machine. A profile's `set-resources` overrides any of it."""

import math
import shlex
from dataclasses import dataclass
from typing import Any

from evalmake.cluster.shards import Shard

_CORES_PER_GPU = 4
_ENGINE_MB = 12_000  # of host memory for each GPU's process, with its CUDA context and compiler
_BYTES_PER_TOKEN = 50  # An engine holds its queued prompts as Python integers.
_MOST_QUEUED_TOKENS = 200_000_000
_SPARE_MIN = 10  # for a cold compile cache, and for the warning that comes before the limit
_TIME_MARGIN = 2


@dataclass(frozen=True, slots=True)
class Machine:
    """Where the jobs run, which decides how many threads a shard gets."""

    on_cluster: bool
    cores: int
    gpus: int | None  # that local jobs share out, if they run side by side

    def threads(self, shard: Shard) -> int:
        return cores(shard) if self.on_cluster else self.local_threads(shard.gpus)

    def local_threads(self, gpus: int) -> int:
        return max(self.cores * gpus // self.gpus, 1) if self.gpus else self.cores


def cores(shard: Shard) -> int:
    return _CORES_PER_GPU * max(shard.gpus, 1)


def memory_mb(shard: Shard, attempt: int) -> int:
    """Return the host memory to ask for.

    Weights pass through host memory as they load. Each retry asks for as much again.
    """
    weights = max(member.model.weight_bytes for member in shard.members)
    prompts = min(shard.tokens, _MOST_QUEUED_TOKENS) * _BYTES_PER_TOKEN
    return attempt * (_ENGINE_MB * shard.gpus + math.ceil((weights + prompts) / 1e6))


def runtime_min(shard: Shard, attempt: int) -> int:
    """Return the minutes to ask for. Each retry doubles them, up to `shards.time_limit_min`."""
    expected = (shard.start_s + shard.generate_s) / 60
    first = _SPARE_MIN + math.ceil(_TIME_MARGIN * expected)
    return int(min(first * 2 ** (attempt - 1), shard.time_limit_min))


def on_cpu_partition(resources: Any, threads: int) -> str:
    """Return the `srun` prefix for a rule that has a `cpu_partition`, or else nothing."""
    if not resources.get("cpu_partition"):
        return ""
    options = {
        "partition": resources.get("cpu_partition"),
        "account": resources.get("slurm_account"),
        "qos": resources.get("qos"),
        "mem": resources.get("mem_mb"),
        "time": resources.get("runtime"),
        "cpus-per-task": threads,
    }
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    return shlex.join(["srun", "--quiet", "--job-name=evalmake-cpu", "--ntasks=1", *flags])
