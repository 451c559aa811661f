"""Ask one of several servers, and ask again while that may help."""

import random
import threading
import time
from collections.abc import Callable
from itertools import cycle

import httpx
import tenacity

from evalmake.engines.openai.client import Client, with_harmless_prompt
from evalmake.engines.openai.replies import BrokenReply
from evalmake.errors import EvalmakeError
from evalmake.store.requests import Failure, Generation, Request

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 60.0


def ask_with_retries(
    clients: list[Client],
    request: Request,
    retries: int,
    on_first_token: Callable[[], None],
    stop: threading.Event,
) -> Generation | Failure:
    """Try the clients in turn, with exponential backoff. Setting `stop` ends the wait.

    Raise `EvalmakeError` if the tries run out, and no other prompt is being answered either.
    """
    turns, began, reached, problem = cycle(clients), time.monotonic(), False, ""

    def ask_next(request: Request, on_first: Callable[[], None]) -> Generation | Failure | None:
        nonlocal reached, problem
        client = next(turns)
        with client.slots:
            while (pause_s := client.paused_until - time.monotonic()) > 0 and not stop.is_set():
                stop.wait(pause_s)
            try:
                return None if stop.is_set() else client.ask(request, on_first)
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
    )(ask_next, request, on_first_token)
    if answer:
        return answer
    if not reached:
        raise EvalmakeError(f"no server can be reached ({problem}). Check `base_url`")
    no_answer = f"no answer in {retries + 1} tries. The last: {problem}"
    if all(client.answered_at < began for client in clients):
        harmless = with_harmless_prompt(request)
        if not any(ask_next(harmless, lambda: None) for _ in clients) and not stop.is_set():
            raise EvalmakeError(
                f"{no_answer}. No other prompt gets one either. Run again later, or lower "
                "`options.concurrency`, or raise `options.max_retries`"
            )
    return Failure(request.key, no_answer)
