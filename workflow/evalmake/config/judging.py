"""The options of the `judge` scorer."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evalmake.config.sampling import Sampling
from evalmake.config.section import Name, Section, Text, mistake


class Judging(Section):
    model: Name  # one of `judges`, or of `models`
    rubric: Text
    system: Text | None = None  # a template over the row
    verdicts: Annotated[dict[Text, float], Field(min_length=2)] | None = None
    scale: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    mode: Literal["completion", "qa", "chat"] = "chat"
    sampling: Sampling = Sampling()

    def sampling_with(self, own: Sampling) -> Sampling:
        """Return how the judge is sampled. Its model's `own` settings win, except for `n`."""
        brief = Sampling(max_tokens=1024)
        return brief.overridden_by(self.sampling).overridden_by(own).model_copy(update={"n": 1})

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.verdicts and self.scale:
            raise mistake("scale", "give `verdicts` or `scale`, not both")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise mistake("scale", "must be the lowest score and then the highest, as [1, 10]")
        if (self.sampling.n or 1) > 1:
            raise mistake("sampling.n", "a judge gives one verdict for each response")
        if "response" not in self.rubric and "all_messages" not in self.rubric:
            raise mistake("rubric", "must show the judge the answer, as {{ response }}")
        return self
