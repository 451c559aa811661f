"""What evalmake knows about the openai engine without asking a server."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from evalmake.config.models import Weights
from evalmake.config.sampling import Sampling
from evalmake.engines.openai.options import Server
from evalmake.engines.registry import EngineInfo, Problem, ServerInfo, Speed


def _check_sampling(sampling: Sampling) -> Problem | None:
    if sampling.max_tokens is None:
        return "max_tokens", "is required for a served model, whose context is not known"
    return None


def _check_model(model: Weights) -> Problem | None:
    try:
        Server.model_validate(model.options)
    except ValidationError as error:
        details = error.errors()[0]
        key = details["ctx"]["key"] if details["type"] == "mistake" else details["loc"][0]
        return f"options.{key}", details["msg"].removeprefix("Value error, ")
    return None


def _read_server(options: Mapping[str, Any]) -> ServerInfo:
    server = Server.model_validate(options)
    return ServerInfo(server.model_dump(), server.base_url, counted_options=server.extra_body)


ENGINE = EngineInfo(
    start="evalmake.engines.openai.engine:start",
    speed=Speed(1.0, prompt=(1e-6, 0), output=(5e-4, 0)),
    # Some of these need the server to be vLLM, which `parameters.body_of` checks.
    sampling_keys=frozenset(
        {
            *("max_tokens", "min_tokens", "stop", "keep_special_tokens", "logit_bias"),
            *("temperature", "top_p", "top_k", "min_p"),
            *("repetition_penalty", "presence_penalty", "frequency_penalty"),
            "structured_outputs",
        }
    ),
    check_sampling=_check_sampling,
    check_model=_check_model,
    read_server=_read_server,
)
