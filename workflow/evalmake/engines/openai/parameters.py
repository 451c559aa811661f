"""Decide which parameters a server is sent, and learn from the ones that it refuses."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from evalmake.engines.openai.error_replies import ErrorReply
from evalmake.errors import EvalmakeError
from evalmake.store.requests import DEFAULTS, Decoding, Request

_PENALTIES = ("presence_penalty", "frequency_penalty")
_VLLM_ONLY = ("top_k", "min_p", "repetition_penalty", "min_tokens")
# The value at which a setting leaves the model's own distribution as it is.
_NEUTRAL = {"temperature": 1, "top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
# The parameter itself is refused, not its value. Only then is it safe to leave a neutral one out.
_NO_SUCH_PARAMETER = re.compile(
    r"unsupported parameter|not (supported|permitted)|deprecated|unknown|unrecognized|cannot both",
    re.IGNORECASE,
)


def body_of(request: Request, is_vllm: bool) -> dict[str, Any]:
    """Return the JSON body of a request: what was set, and what a server's default would change.

    vLLM is sent every setting, or it would take some from generation_config.json.
    """
    decoding, prompt = request.decoding, bytes(request.tokens).decode()
    asked = json.loads(prompt) if decoding.chat else {"prompt": prompt}
    # With tools, a chat's prompt has both fields.
    body: dict[str, Any] = {"messages": asked} if isinstance(asked, list) else asked
    body |= {"max_tokens": decoding.max_tokens, "temperature": decoding.temperature}
    optional = {
        # Several servers sample with a top_p below 1 unless they are told otherwise.
        "top_p": decoding.temperature and decoding.top_p,
        **{name: getattr(decoding, name) for name in _PENALTIES},
        # A server would stop inside the reasoning, so there the text is cut afterwards.
        "stop": None if decoding.reasoning_tags else list(decoding.stop),
        "logit_bias": {str(token): bias for token, bias in decoding.logit_bias},
        "seed": request.seed,
        "stream": request.streamed,
        "stream_options": request.streamed and {"include_usage": True},
    }
    if is_vllm:
        body |= {name: getattr(decoding, name) for name in ("top_p", *_PENALTIES, *_VLLM_ONLY)}
        body["skip_special_tokens"] = not decoding.keep_special_tokens
        optional["structured_outputs"] = json.loads(decoding.structured_outputs or "{}")
    for name in () if is_vllm else (*_VLLM_ONLY, "keep_special_tokens", "structured_outputs"):
        if getattr(decoding, name) != DEFAULTS[name]:
            raise EvalmakeError(
                f"`sampling.{name}` is not in OpenAI's API, and this server is not vLLM. If it "
                "has such a setting, move it to `options.extra_body`"
            )
    return body | {name: value for name, value in optional.items() if value}


def check_not_ignored(decoding: Decoding, url: str) -> None:
    """Raise for a setting that Anthropic's API accepts and, by its docs, does not honour."""
    if urlsplit(url).hostname != "api.anthropic.com":
        return
    for name in (*_PENALTIES, "logit_bias"):
        if getattr(decoding, name):
            raise EvalmakeError(f"{url} ignores `sampling.{name}`. Turn it off for this model")
    if decoding.temperature > 1:
        raise EvalmakeError(f"{url} takes a `sampling.temperature` above 1 as 1. Lower it")


class Parameters:
    """One server's request bodies, less what it has refused and an answer does not depend on."""

    def __init__(self, model: str, extra_body: Mapping[str, Any], is_vllm: bool) -> None:
        self._model, self._extra_body, self._is_vllm = model, extra_body, is_vllm
        self._left_out: set[str] = set()  # as `_label` names them
        self._renames_max_tokens = False

    def body(self, request: Request) -> dict[str, Any]:
        body = body_of(request, self._is_vllm)
        body = {k: v for k, v in body.items() if self._label(k, v) not in self._left_out}
        body |= {"model": self._model, **self._extra_body}
        if self._renames_max_tokens and request.decoding.chat and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        return {name: value for name, value in body.items() if value is not None}

    def learn(self, error: ErrorReply, sent: Mapping[str, Any]) -> None:
        """Change later bodies to avoid an error, as far as their meaning stays the same."""
        no_such_parameter = _NO_SUCH_PARAMETER.search(error.message)
        for name in error.named(sent.keys() - self._extra_body.keys()):
            label = self._label(name, sent[name])
            if label and (no_such_parameter or name not in _NEUTRAL):
                self._left_out.add(label)
        if no_such_parameter and len(error.named(["max_tokens", "max_completion_tokens"])) == 2:
            self._renames_max_tokens = True

    def advice(self, error: ErrorReply, sent: Mapping[str, Any]) -> str | None:
        """Return the settings to change for the parameters that an error names, if it names any."""
        changes = []
        for name in error.named(sent):
            setting = "max_tokens" if name == "max_completion_tokens" else name
            if name in self._extra_body:
                changes.append(f"change `options.extra_body.{name}`")
            elif sent[name] != _NEUTRAL.get(name, sent[name]):
                changes.append(f"set `sampling.{name}` to {_NEUTRAL[name]}, or a value it takes")
            elif setting in DEFAULTS:
                changes.append(f"change `sampling.{setting}`")
        return f"For this model, {', or '.join(changes)}" if changes else None

    def _label(self, name: str, value: Any) -> str | None:
        """Return a name for a parameter that can be left out at this value, or else None."""
        if name == "stop":  # We cut the text ourselves. Another task's list may be accepted.
            return json.dumps(value)
        is_spare = value == _NEUTRAL.get(name) or name in ("seed", "stream_options")
        return name if is_spare and not self._is_vllm else None
