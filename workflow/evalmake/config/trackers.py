"""Where scores are sent besides the report. None of it changes a score."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evalmake.config.section import Location, Section, Text, mistake

_OPTIONS = {
    "tensorboard": ("folder",),
    "mlflow": ("uri", "experiment"),
    "wandb": ("project", "entity", "mode"),
}


class Tracker(Section):
    """A plain string is its `name`."""

    name: Literal["tensorboard", "mlflow", "wandb"]
    timeout_s: Annotated[float, Field(gt=0)] = 120
    folder: Location | None = None
    uri: Location | None = None
    experiment: Text | None = None
    project: Text | None = None
    entity: Text | None = None
    mode: Literal["online", "offline"] | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _own_options(self) -> Self:
        own = (*_OPTIONS[self.name], "timeout_s")
        for key in self.model_dump(exclude_none=True, exclude={"name", *own}):
            raise mistake(key, f"{self.name} has no such option. It has: {', '.join(own)}")
        return self
