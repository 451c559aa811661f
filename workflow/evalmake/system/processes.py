"""Tell whether a process still runs, without trusting the clock, which can be stepped."""

from pathlib import Path


def start_of(pid: int) -> str | None:
    """Return the boot and the tick at which a process began, or None if it has ended.

    With its id, that tells a process from any later one that is given the same id.
    """
    try:
        state, *rest = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        boot = Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
    except OSError:
        return None
    return None if state == b"Z" else f"{boot} {int(rest[18])}"


def is_running(pid: int, start: str | None) -> bool:
    """Return whether a process still runs. `start` is what `start_of` gave for it, if known."""
    now = start_of(pid)
    return now is not None and start in (now, None)
