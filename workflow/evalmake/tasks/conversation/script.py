"""All that decides how one conversation goes, besides the model's answers."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from evalmake.config.environment import Environment
from evalmake.system.digests import digest

Message = dict[str, Any]
Tool = dict[str, Any]

FENCE_STOP = "```output"  # where a model waits for its program's output


class Scenario(BaseModel):
    """An item's part, which is the same for every model. The items hold it as `for_requests`."""

    model_config = ConfigDict(frozen=True)

    turns: list[str] = []  # the user's messages after the first
    tools: list[Tool] = []
    max_turns: int
    environment: Environment | None = None
    code: dict[str, str] = {}  # the hash of each file of a user's environment
    temperature: float | None = None  # unless the config sets one
    seeded_as: str | None = None  # an id for its seeds, which items with one beginning can share

    @property
    def known_turns(self) -> int:
        return min(1 + len(self.turns), self.max_turns)

    @property
    def is_fenced(self) -> bool:
        return bool(self.environment and self.environment.is_fenced)

    def environment_digest(self) -> str:
        """Return a hash of what the environment is, wherever its file lies."""
        if not (environment := self.environment):
            return ""
        settings = environment.model_dump(exclude={"name", "concurrency"})
        return digest(environment.name.rpartition(":")[2], settings, self.code)


class Style(BaseModel):
    """How one model is spoken to and understood."""

    model_config = ConfigDict(frozen=True)

    mode: str
    chat_template: str | None
    chat_template_args: dict[str, Any]
    reasoning_tags: tuple[str, str]
    tool_format: str | None  # None where there are no tools, or a server parses the calls


class Script(BaseModel):
    """One sample's conversation, as a generate job gets it."""

    model_config = ConfigDict(frozen=True)

    scenario: Scenario
    style: Style
    messages: list[Message]  # with which it opens
    decoding: str  # as JSON. Without `max_tokens`, a turn may fill the context.
    opening: str  # as `store.conversations.opening_digest` gives it
    row: dict[str, Any] = {}  # this and the seed are for a user's environment
    seed: int = 0
