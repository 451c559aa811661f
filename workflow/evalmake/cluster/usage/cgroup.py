"""Memory as a control group counts it, which is what Slurm and containers enforce."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_NO_LIMIT = 1 << 60  # Version 1 says "none" with a huge number.
_LIMIT_FILES = ("memory.max", "memory.limit_in_bytes")
# Version 2's names and version 1's. File pages are left out: the kernel drops them when pressed.
_HELD = ("anon", "shmem", "total_rss", "total_shmem")


@dataclass(frozen=True, slots=True)
class Cgroup:
    levels: list[Path]  # a process's own group, and then those around it

    @classmethod
    def of(cls, membership: str, mount: Path = Path("/sys/fs/cgroup")) -> Self:
        """Return a process's control groups, from the text of its /proc/PID/cgroup."""
        paths = dict(re.findall(r"^\d+:([^:]*):/(.*)$", membership, re.M))
        version_1 = [path for names, path in paths.items() if "memory" in names.split(",")]
        root = mount / "memory" if version_1 else mount
        own = Path(version_1[0] if version_1 else paths.get("", ""))
        return cls([root / level for level in (own, *own.parents)])

    def limit_bytes(self) -> int | None:
        """Return the tightest limit on the process."""
        texts = (_text(level / name).strip() for level in self.levels for name in _LIMIT_FILES)
        limits = [int(text) for text in texts if text.isdigit() and int(text) < _NO_LIMIT]
        return min(limits, default=None)

    def job_bytes(self) -> int | None:
        """Return the memory that the Slurm job holds, or None outside one.

        Any other group may count unrelated processes too.
        """
        job = next((level for level in self.levels if re.fullmatch(r"job_\d+", level.name)), None)
        lines = _text(job / "memory.stat").splitlines() if job else []
        counts = {name: int(count) for name, count in map(str.split, lines) if name in _HELD}
        if "total_rss" in counts:
            counts.pop("shmem", None)
        return sum(counts.values()) if counts else None


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
