"""All that turns items into requests, with the model's overrides applied."""

from evalmake.config.scorers import Kind
from evalmake.config.tasks import PromptSettings


class CellSettings(PromptSettings):
    kind: Kind = "generate"
    seed: int = 0
    salt: str = ""
    system: str | None = None  # the model's
    shots_as_turns: bool = False
    separator: str = "\n\n"
    delimiter: str = " "
    letters: bool = False
    keep_spaces: bool = False
    window: int | None = None
    pfgen_examples: int | None = None  # set if the prompts are pfgen-bench's
