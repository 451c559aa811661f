"""Ask one of several servers, and ask again while that may help."""

import os
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import cycle

import httpx
import tenacity

from evalmake.engines.openai.options import Server
from evalmake.engines.openai.protocol import BrokenReply, Reply, body_of, path_of
from evalmake.errors import EvalmakeError, suggest
from evalmake.store.requests import Failure, Generation, Request

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 60.0
_LONGEST_RETRY_AFTER_S = 3600.0
_TEMPORARY_STATUSES = {408, 409, 425, 429}  # and every 5xx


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
        self._is_vllm: bool | None = None

    def ask(self, request: Request, on_first_token: Callable[[], None]) -> Generation | Failure:
        """Send one request. Raise `BrokenReply` or `httpx.HTTPError` if a retry may succeed."""
        body = body_of(request, self.is_vllm()) | {"model": self._name} | self._server.extra_body
        body = {key: value for key, value in body.items() if value is not None}
        reply = Reply()
        with self._http.stream("POST", path_of(request), json=body) as response:
            if response.status_code != 200:
                return Failure(request.key, f"{self.url} refused it: {self._refusal(response)}")
            if request.streamed:
                reply.read_stream(response.iter_lines(), on_first_token)
            else:
                reply.read(response.read())
        return reply.generation(request)

    def is_vllm(self) -> bool:
        """Return whether the server is vLLM, from its list of models. Raise if it lacks ours."""
        if self._is_vllm is None:
            response, owners = self._http.get("/models"), {}
            if response.status_code not in (200, 404, 405):
                raise EvalmakeError(f"{self.url} refused to list: {self._refusal(response)}")
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                owners = {each["id"]: each.get("owned_by") for each in response.json()["data"]}
            if "vllm" in owners.values() and self._name not in owners:
                raise EvalmakeError(f"{self.url} has no such model. {suggest(self._name, owners)}")
            self._is_vllm = owners.get(self._name) == "vllm"
        return self._is_vllm

    def hide_key(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if self._key else text

    def close(self) -> None:
        self._http.close()

    def _refusal(self, response: httpx.Response) -> str:
        """Return why a request was refused. Raise if that is temporary, or holds for all."""
        status = response.status_code
        # Servers quote part of a key that they refuse, so that reply is not repeated.
        if status in (401, 403):
            raise EvalmakeError(f"{self.url} answers {status}. Check `options.api_key_env`")
        said = f"{status} {self.hide_key(response.read().decode(errors='replace')):.300}"
        if status in _TEMPORARY_STATUSES or status >= 500:
            wait_s = _retry_after_s(response.headers.get("retry-after", ""))
            self.paused_until = max(self.paused_until, time.monotonic() + wait_s)
            raise BrokenReply(said)
        if status == 404 or status < 400:
            raise EvalmakeError(f"{self.url} answers {said}. Check `path` and `options.base_url`")
        return said


def _retry_after_s(header: str) -> float:
    seconds = 0.0
    with suppress(ValueError):
        is_number = header.replace(".", "", 1).isdigit()
        seconds = (
            float(header) if is_number else parsedate_to_datetime(header).timestamp() - time.time()
        )
    return min(seconds, _LONGEST_RETRY_AFTER_S)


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
