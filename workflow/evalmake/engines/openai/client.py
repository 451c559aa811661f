"""Ask one of several servers, and ask again while that may help."""

import json
import os
import random
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from typing import Any

import httpx
import tenacity

from evalmake.engines.openai.error_replies import ErrorReply, without_key
from evalmake.engines.openai.options import Server
from evalmake.engines.openai.parameters import Parameters, check_not_ignored
from evalmake.engines.openai.replies import BrokenReply, Reply
from evalmake.errors import EvalmakeError, suggest
from evalmake.store.requests import Decoding, Failure, Generation, Request

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 60.0
_HARMLESS_PROMPT = "What is 1 plus 1?"


class ServerDown(Exception):
    """No retry of a request could connect."""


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
        self.paused_until = 0.0  # on the monotonic clock
        self._parameters: Parameters | None = None
        self._errors_of_prompts: set[tuple[Decoding, str]] = set()
        self._listing, self._checking = threading.Lock(), threading.Lock()

    def ask(self, request: Request, on_first_token: Callable[[], None]) -> Generation | Failure:
        """Send one request. Raise `BrokenReply` or `httpx.HTTPError` if a retry may succeed.

        Raise `EvalmakeError` for an error that other requests would get too.
        """
        check_not_ignored(request.decoding, self.url)
        reply = self._send(request, on_first_token)
        if isinstance(reply, Reply):
            return reply.generation(request)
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
        messages = json.dumps([{"role": "user", "content": _HARMLESS_PROMPT}])
        prompt = messages if request.decoding.chat else _HARMLESS_PROMPT
        harmless = replace(request, tokens=list(prompt.encode()))
        with self._checking:
            if kind in self._errors_of_prompts:
                return
            if isinstance(again := self._send(harmless, lambda: None), ErrorReply):
                parameters = self._load_parameters()
                advice = parameters.advice(again, parameters.body(harmless))
                raise EvalmakeError(
                    f"{self.url} answers {again}. {advice or 'It does so whatever the prompt'}"
                )
            self._errors_of_prompts.add(kind)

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


def ask_with_retries(
    clients: list[Client],
    request: Request,
    retries: int,
    on_first_token: Callable[[], None],
    stop: threading.Event,
) -> Generation | Failure:
    """Try the clients in turn, with exponential backoff. Setting `stop` ends the wait."""
    turns, reached, problem = cycle(clients), False, ""

    def ask_next() -> Generation | Failure | None:
        nonlocal reached, problem
        client = next(turns)
        with client.slots:
            while (pause_s := client.paused_until - time.monotonic()) > 0 and not stop.is_set():
                stop.wait(pause_s)
            try:
                return None if stop.is_set() else client.ask(request, on_first_token)
            except (BrokenReply, httpx.HTTPError) as error:
                reached |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                problem = client.hide_key(f"{client.url}: {type(error).__name__}: {error}")
                return None

    # A wait comes only once every client has had its turn, and doubles with each such round.
    backoff = tenacity.wait_exponential(_FIRST_WAIT_S, _LONGEST_WAIT_S, 2 ** (1 / len(clients)))
    answer = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda answer: answer is None),
        stop=tenacity.stop_after_attempt(retries + 1) | tenacity.stop_when_event_set(stop),
        wait=lambda state: (
            0 if state.attempt_number % len(clients) else backoff(state) * random.uniform(0.5, 1)
        ),
        sleep=tenacity.sleep_using_event(stop),
        retry_error_callback=lambda state: None,
    )(ask_next)
    if answer is None and not reached:
        raise ServerDown(problem)
    return answer or Failure(request.key, f"no answer in {retries + 1} tries. The last: {problem}")
