"""How far an engine reads ahead, when other jobs could take the requests that it leaves."""

import time
from collections import deque

_AHEAD_S = 2.0


class Appetite:
    """Allows as many requests to wait as the engine got through in the last two seconds."""

    def __init__(self, least: int) -> None:
        self._least = least
        self._times: deque[float] = deque()

    def note(self, requests: int = 1) -> None:
        self._times.extend([time.monotonic()] * requests)

    def most_waiting(self) -> int:
        since = time.monotonic() - _AHEAD_S
        while self._times and self._times[0] < since:
            self._times.popleft()
        return max(len(self._times), self._least)
