"""What the report shows. None of it changes a score."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalmake.config.section import Flag, Name, Section, Text, listed

_Names = Annotated[list[Text], BeforeValidator(listed), Field(min_length=1)]


class Report(Section):
    title: Text = "Results"
    name: Annotated[Text, Field(pattern=r"^[A-Za-z0-9.:-]+$")] | None = None  # in LaTeX's labels
    # The metrics that get a column in the tables, by task. Otherwise a task's first metric does.
    metrics: dict[Name, _Names] = Field(default_factory=dict)
    averages: dict[Name, _Names] = Field(default_factory=dict)  # each one's tasks
    labels: dict[Name, Text] = Field(default_factory=dict)  # shown for a model, group or task
    rows: Literal["all", "selected", "last"] = "all"  # of a sweep, in tables
    bold: Literal["tied", "best", "none"] = "tied"
    spread: Literal["interval", "std", "none"] = "interval"
    # LaTeX's `article` is this wide in one column. A wider table goes on below.
    table_width_pt: Annotated[float, Field(ge=200)] = 345
    digits: Annotated[int, Field(ge=0, le=6)] = 1  # decimals of a percentage
    figures: Flag = True
    max_samples: Annotated[int, Field(ge=0)] = 30_000  # in the page's browser
    max_page_mb: Annotated[int, Field(ge=1, le=400)] = 20  # samples are left out to stay under it
    organization: Text = "unknown"  # who ran the evaluation, for the Every Eval Ever export
