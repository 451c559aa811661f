"""Ask one server, and tell an error about one prompt from one that holds for all."""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx

from evalmake.engines.openai.error_replies import ErrorReply, without_key
from evalmake.engines.openai.options import Server
from evalmake.engines.openai.parameters import Parameters, check_not_ignored
from evalmake.engines.openai.replies import BrokenReply, Reply
from evalmake.errors import EvalmakeError, suggest
from evalmake.store.requests import Decoding, Failure, Generation, Request

_HARMLESS_PROMPT = "What is 1 plus 1?"


class Client:
    """One server. It can be used from many threads."""

    def __init__(self, url: str, name: str, server: Server) -> None:
        self.url, self._name, self._server = url, name, server
        self._key = os.environ.get(server.api_key_env or "", "").strip()
        if server.api_key_env and not (
            self._key.isascii() and self._key.isprintable() and self._key
        ):
            raise EvalmakeError(f"set the environment variable {server.api_key_env} to the API key")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(server.timeout_s, connect=min(server.timeout_s, 10)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )
        self.slots = threading.BoundedSemaphore(server.concurrency)
        self.paused_until = self.answered_at = 0.0  # on the monotonic clock
        self._parameters: Parameters | None = None
        # For each kind of error, the error that a harmless prompt then got, if any.
        self._checked: dict[tuple[Decoding, str], ErrorReply | None] = {}
        self._listing, self._checking = threading.Lock(), threading.Lock()

    def ask(self, request: Request, on_first_token: Callable[[], None]) -> Generation | Failure:
        """Send one request. Raise `BrokenReply` or `httpx.HTTPError` if a retry may succeed.

        Raise `EvalmakeError` for an error that other requests would get too.
        """
        check_not_ignored(request.decoding, self.url)
        reply = self._send(request, on_first_token)
        if isinstance(reply, Reply):
            generation = reply.generation(request)
            self.answered_at = time.monotonic()
            return generation
        self._check_that_prompt_is_cause(reply, request)
        if reply.is_filtered:
            return Generation(request.key, "", [], "content_filter")
        return Failure(request.key, f"{self.url} refused it: {reply}")

    def hide_key(self, text: str) -> str:
        return without_key(text, self._key)

    def close(self) -> None:
        self._http.close()

    def _send(self, request: Request, on_first_token: Callable[[], None]) -> Reply | ErrorReply:
        """Send a request, and again while its error teaches us another way to ask the same."""
        parameters = self._load_parameters()
        body = parameters.body(request)
        while isinstance(reply := self._post(request, body, on_first_token), ErrorReply):
            if reply.is_out_of_tokens:
                return Reply(finish_reason="length")
            parameters.learn(reply, body)
            refused, body = body, parameters.body(request)
            if body == refused:
                break
        return reply

    def _post(
        self, request: Request, body: dict[str, Any], on_first_token: Callable[[], None]
    ) -> Reply | ErrorReply:
        path, reply = "/chat/completions" if request.decoding.chat else "/completions", Reply()
        with self._http.stream("POST", path, json=body) as response:
            if response.status_code != 200:
                error = self._read_error(response)
                if advice := _advice_for_any_request(error, request.decoding.chat):
                    raise EvalmakeError(f"{self.url} answers {error}. {advice}")
                return error
            if request.streamed:
                reply.read_stream(response.iter_lines(), on_first_token)
            else:
                reply.read(response.read())
        return reply

    def _read_error(self, response: httpx.Response) -> ErrorReply:
        """Return the error in a response. Raise `BrokenReply` if it is temporary."""
        body = self.hide_key(response.read().decode(errors="replace"))
        error = ErrorReply(response.status_code, body, response.headers.get("retry-after", ""))
        if error.is_temporary:
            self.paused_until = max(self.paused_until, time.monotonic() + error.wait_s)
            raise BrokenReply(str(error))
        return error

    def _check_that_prompt_is_cause(self, error: ErrorReply, request: Request) -> None:
        """Raise if the server also refuses a harmless prompt with the same settings.

        A 400 or a 403 can be about one prompt, a setting or the account, and no field says which.
        """
        kind = request.decoding, re.sub(r"\w*\d\w*", "", error.message)  # less counts and ids
        harmless, parameters = with_harmless_prompt(request), self._load_parameters()
        with self._checking:
            if kind not in self._checked:
                reply = self._send(harmless, lambda: None)
                self._checked[kind] = reply if isinstance(reply, ErrorReply) else None
        if again := self._checked[kind]:
            advice = parameters.advice(again, parameters.body(harmless))
            raise EvalmakeError(
                f"{self.url} answers {again}. {advice or 'It does so whatever the prompt'}"
            )

    def _load_parameters(self) -> Parameters:
        with self._listing:
            if self._parameters is None:
                self._parameters = Parameters(self._name, self._server.extra_body, self._is_vllm())
            return self._parameters

    def _is_vllm(self) -> bool:
        """Return whether the server is vLLM, from its list of models. Raise if it lacks ours.

        A key may be allowed to generate and not to list, so a refusal here is no error.
        """
        response, owners = self._http.get("/models"), {}
        if response.status_code != 200:
            self._read_error(response)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            owners = {each["id"]: each.get("owned_by") for each in response.json()["data"]}
        if "vllm" in owners.values() and self._name not in owners:
            raise EvalmakeError(f"{self.url} has no such model. {suggest(self._name, owners)}")
        return owners.get(self._name) == "vllm"


def _advice_for_any_request(error: ErrorReply, is_chat: bool) -> str | None:
    """Return what to do about an error that cannot be about one prompt, or else None."""
    if error.is_out_of_quota:
        return "Add credit or wait for more quota, and run again. The answers so far are stored"
    if error.status == 401:
        return "Check `options.api_key_env`"
    if error.status in (404, 405) or error.status < 400:
        check = "Check `path` and `options.base_url`"
        return check if is_chat else f"If it takes no raw text, set `mode: chat`. {check}"
    return None


def with_harmless_prompt(request: Request) -> Request:
    """Return the request with a prompt that no server has a reason to refuse."""
    messages = json.dumps([{"role": "user", "content": _HARMLESS_PROMPT}])
    prompt = messages if request.decoding.chat else _HARMLESS_PROMPT
    return replace(request, tokens=list(prompt.encode()))
