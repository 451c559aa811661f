"""Read a server's reply, whole or streamed, as a generation."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from evalmake.engines.transcript import Transcript
from evalmake.store.requests import Generation, Request

# Servers' finish reasons, in small letters, and ours. Any other means that the answer broke off.
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_use"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "blocklist"), "content_filter"),
    **dict.fromkeys(("prohibited_content", "spii"), "content_filter"),
    "refusal": "refusal",
}


class BrokenReply(Exception):
    """A reply that is cut, or is not an answer. Asking again may mend it."""


@dataclass(slots=True)
class Reply:
    """Collects one answer from a server, whether it comes whole or as a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    tool_calls: list[dict[str, str]] = field(default_factory=list)  # Turns are never streamed.
    has_message: bool = False
    model: str = ""
    finish_reason: str | None = None
    stop: Any = None
    usage: dict[str, int] | None = None

    def read(self, document: str | bytes) -> None:
        try:
            part = json.loads(document)
            if usage := part.get("usage"):
                # Gemini leaves out a count of 0.
                counts = int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0)
                self.usage = dict(zip(("prompt_tokens", "output_tokens"), counts, strict=True))
            self.model = str(part.get("model") or self.model)
            for choice in part["choices"][:1]:
                said = choice.get("message") or choice.get("delta") or {}
                self.text.append("" + (choice.get("text") or said.get("content") or ""))
                thoughts = said.get("reasoning") or said.get("reasoning_content")
                self.reasoning.append("" + (thoughts or ""))
                self.refusal.append("" + (said.get("refusal") or ""))
                self.tool_calls += map(_call, said.get("tool_calls") or ())
                self.has_message |= bool(said) or choice.get("text") is not None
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
        # Gemini adds the cause, as in "content_filter: RECITATION".
        written = str(self.finish_reason).partition(":")[0].lower()
        decoding, reason = request.decoding, _FINISH_REASONS.get(written)
        if reason is None:
            raise BrokenReply(f"its answer ended with the finish reason {self.finish_reason!r}")
        if reason == "stop" and not self.has_message:
            raise BrokenReply("its reply has no message")
        stop = self.stop if self.stop in decoding.stop else None
        # Some servers say "stop" when the budget ran out.
        spent = self.usage and self.usage["output_tokens"] >= decoding.max_tokens
        if reason == "stop" and spent and self.stop is None:
            reason = "length"
        text, thoughts, refusal = map(_joined, (self.text, self.reasoning, self.refusal))
        if thoughts:
            opening, closing = decoding.reasoning_tags or ("<think>", "</think>")
            text = opening + thoughts + (closing + text if text or reason == "stop" else "")
            request = replace(
                request, decoding=replace(decoding, reasoning_tags=(opening, closing))
            )
        found = Transcript.of_text(request, text, reason)
        if refusal or reason == "refusal":
            found = Generation(request.key, text + refusal, [], "refusal")
        elif self.tool_calls:
            found = replace(found, tool_calls=self.tool_calls)
        answered_by = _joined([self.model]) or None
        return replace(found, stop=found.stop or stop, usage=self.usage, answered_by=answered_by)


def _call(call: dict[str, Any]) -> dict[str, str]:
    """Return a call without its id, which is random and would change every later key."""
    function = call["function"]
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"name": _joined([function.get("name") or ""]), "arguments": _joined([text])}


def _joined(pieces: list[str]) -> str:
    """Return the pieces as text that can be stored: a lone surrogate becomes U+FFFD."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
