"""Where a task's rows come from."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalmake.config.section import Count, Location, Section, Text, listed, mistake

READING = ("format", "encoding", "delimiter", "header_line", "sheet", "field")
_OWN_KEYS = {"file": READING, "url": ("sha256", *READING), "hub": ("name", "split", "revision")}


class Source(Section):
    """A file, a Hub dataset or a URL. A plain string is a file."""

    file: Location | None = None
    hub: str | None = None
    name: Annotated[list[Text] | None, BeforeValidator(listed)] = None
    split: str | None = None
    revision: Text | None = None
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: Count | None = None
    sheet: Text | None = None
    field: Text | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return {"url" if value.startswith(("http://", "https://")) else "file": value}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_dump(exclude_none=True)
        kinds = [kind for kind in _OWN_KEYS if kind in given]
        if len(kinds) != 1:
            raise ValueError("give a file's path, or exactly one of `file`, `hub` and `url`")
        for key in sorted(given.keys() - {*kinds, *_OWN_KEYS[kinds[0]]}):
            raise mistake(key, f"`{kinds[0]}` takes only: {', '.join(_OWN_KEYS[kinds[0]])}")
        if self.url and not self.sha256:
            raise ValueError("a URL needs the file's checksum: {url: ..., sha256: ...}")
        if self.hub and not self.split:
            raise ValueError("a Hub dataset needs a split: {hub: ..., split: test}")
        return self

    def reading(self) -> dict[str, Any]:
        """Return the options of `read_rows`."""
        return self.model_dump(include=set(READING), exclude_none=True)
