"""The `options` of a model with `engine: openai`."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from evalmake.config.section import Count, Section, listed


def _address(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:
        raise ValueError("a URL is saved with the results, so put secrets in `api_key_env`")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL, such as http://localhost:8000/v1")
    return url.rstrip("/")


def _variable(name: str) -> str:
    if not (name.isidentifier() and name.isupper()):  # It may be the key, so it is not shown.
        raise ValueError("must be the name of an environment variable, in capitals, not the key")
    return name


Address = Annotated[str, AfterValidator(_address)]


class Server(Section):
    base_url: Annotated[list[Address], BeforeValidator(listed), Field(min_length=1)]
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None
    concurrency: Count = 64  # for each URL
    timeout_s: Annotated[float, Field(gt=0)] = 600.0
    max_retries: Annotated[int, Field(ge=0)] = 8
    extra_body: dict[str, Any] = Field(default_factory=dict)
