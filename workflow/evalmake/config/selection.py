"""How one checkpoint of each training run is chosen for the tables."""

from typing import Any

from evalmake.config.section import Section, Text

LAST = "last"


class Select(Section):
    """The best checkpoint on a task or an average, or the `last`. A plain string is `by`."""

    by: Text
    metric: Text | None = None  # by default, the one that the task's column would show

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"by": value} if isinstance(value, str) else value
