"""Let go of the Slurm jobs whose work has all been taken by others."""

from contextlib import suppress

from evalmake.cluster.claims import Team
from evalmake.cluster.queue import slurm
from evalmake.errors import EvalmakeError
from evalmake.system.atomic import write_json
from evalmake.system.layout import shard_marker
from evalmake.system.terminal import say


class SpareJobs:
    """Tells which shards need no job any more. A shard is named by its plan and its name."""

    def __init__(self) -> None:
        self._teams: dict[tuple[str, str], Team] = {}
        self._cancelled: set[str] = set()

    def look_again(self) -> None:
        for team in set(self._teams.values()):
            with suppress(OSError):  # A later run has deleted its plan.
                team.look_again()

    def is_spare(self, shard: tuple[str, str]) -> bool:
        plan, name = shard
        if shard not in self._teams:
            try:
                team = Team(plan, name)
            except OSError:
                return False
            self._teams |= {(plan, each): team for each in team.shards}
        return not self._teams[shard].is_needed(name)

    def cancel_if_spare(self, job_id: str, shard: tuple[str, str]) -> bool:
        """Cancel a queued or starting job that has nothing to do. Return whether it was."""
        if job_id in self._cancelled or not self.is_spare(shard):
            return False
        try:
            slurm("scancel", job_id)
        except EvalmakeError:
            return False
        self._cancelled.add(job_id)
        say(f"Slurm job {job_id} is cancelled, since other jobs have taken all of its work.")
        return True

    def finish_if_spare(self, shard: tuple[str, str]) -> bool:
        """Write the marker of a shard that has no job and needs none. Return whether it did."""
        if is_spare := self.is_spare(shard):
            write_json(shard_marker(*shard), {"errors": {}})
        return is_spare
