"""A request as the body of an API call, and the server's reply as a generation."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from evalmake.engines.transcript import Transcript
from evalmake.errors import EvalmakeError
from evalmake.store.requests import DEFAULTS, Generation, Request

_STANDARD = ("max_tokens", "temperature", "top_p", "presence_penalty", "frequency_penalty")
_VLLM_ONLY = ("top_k", "min_p", "repetition_penalty", "min_tokens")


class BrokenReply(Exception):
    """A reply that is cut, or is not an answer. Asking again may mend it."""


def path_of(request: Request) -> str:
    return "/chat/completions" if request.decoding.chat else "/completions"


def body_of(request: Request, is_vllm: bool) -> dict[str, Any]:
    """Return the JSON body of a request.

    vLLM is sent every setting, or it would take some from generation_config.json.
    """
    decoding, prompt = request.decoding, bytes(request.tokens).decode()
    body: dict[str, Any] = {"messages": json.loads(prompt)} if decoding.chat else {"prompt": prompt}
    body |= {name: getattr(decoding, name) for name in _STANDARD}
    optional = {
        # A server would stop inside the reasoning, so there the text is cut afterwards.
        "stop": None if decoding.reasoning_tags else list(decoding.stop),
        "logit_bias": {str(token): bias for token, bias in decoding.logit_bias},
        "seed": request.seed,
        "stream": request.streamed,
        "stream_options": request.streamed and {"include_usage": True},
    }
    if is_vllm:
        body |= {name: getattr(decoding, name) for name in _VLLM_ONLY}
        body["skip_special_tokens"] = not decoding.keep_special_tokens
        optional["structured_outputs"] = json.loads(decoding.structured_outputs or "{}")
    for name in () if is_vllm else (*_VLLM_ONLY, "keep_special_tokens", "structured_outputs"):
        if getattr(decoding, name) != DEFAULTS[name]:
            raise EvalmakeError(
                f"`sampling.{name}` is not in OpenAI's API, and this server is not vLLM. If it "
                "has such a setting, move it to `options.extra_body`"
            )
    return body | {name: value for name, value in optional.items() if value}


@dataclass(slots=True)
class Reply:
    """Collects one answer from a server, whether it comes whole or as a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    finish_reason: str | None = None
    stop: Any = None
    usage: dict[str, int] | None = None

    def read(self, document: str | bytes) -> None:
        try:
            part = json.loads(document)
            if usage := part.get("usage"):
                counts = int(usage["prompt_tokens"]), int(usage["completion_tokens"])
                self.usage = dict(zip(("prompt_tokens", "output_tokens"), counts, strict=True))
            for choice in part["choices"][:1]:
                said = choice.get("message") or choice.get("delta") or {}
                self.text.append("" + (choice.get("text") or said.get("content") or ""))
                self.reasoning.append(said.get("reasoning") or said.get("reasoning_content") or "")
                self.finish_reason = choice.get("finish_reason") or self.finish_reason
                self.stop = choice.get("stop_reason") or self.stop
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BrokenReply(f"its reply is not an answer: {document!r:.200}") from None

    def read_stream(self, lines: Iterable[str], on_first_token: Callable[[], None]) -> None:
        for line in lines:
            if line.startswith("data:") and (data := line[5:].strip()) != "[DONE]":
                self.read(data)
                if self.finish_reason or any(self.text[-1:] + self.reasoning[-1:]):
                    on_first_token()

    def generation(self, request: Request) -> Generation:
        decoding, reason = request.decoding, self.finish_reason
        if reason not in ("stop", "length", "eos", "eos_token", "stop_sequence"):
            raise BrokenReply(f"its answer ended with the finish reason {reason!r}")
        stop = self.stop if self.stop in decoding.stop else None
        # Some servers say "stop" when the budget ran out.
        spent = self.usage and self.usage["output_tokens"] >= decoding.max_tokens
        is_cut = reason == "length" or (spent and self.stop is None)
        text, thoughts = "".join(self.text), "".join(self.reasoning)
        if thoughts:
            opening, closing = decoding.reasoning_tags or ("<think>", "</think>")
            text = opening + thoughts + ("" if is_cut and not text else closing + text)
            request = replace(
                request, decoding=replace(decoding, reasoning_tags=(opening, closing))
            )
        found = Transcript.of_text(request, text, "length" if is_cut else "stop")
        return replace(found, stop=found.stop or stop, usage=self.usage)
