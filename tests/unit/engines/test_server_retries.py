"""Asking servers on loopback again after a fault."""

import threading

from evalmake.engines.openai import backoff, client
from evalmake.engines.openai.options import Server
from evalmake.store.requests import Decoding, Failure, Request
from stub_server import StubServer

REQUEST = Request("key", list(b"hi"), Decoding(max_tokens=1))


class RecordedWaits(threading.Event):
    """It notes each wait in place of waiting."""

    def __init__(self):
        super().__init__()
        self.waits_s = []

    def wait(self, timeout=None):
        self.waits_s.append(timeout)


def ask(servers, retries, stop):
    clients = [client.Client(s.url, "served", Server(base_url=[s.url])) for s in servers]
    try:
        return backoff.ask_with_retries(clients, REQUEST, retries, lambda: None, stop)
    finally:
        for each in clients:
            each.close()


def test_waits_double_and_the_last_fault_is_reported():
    stop = RecordedWaits()
    with StubServer(str, lambda prompt, _: 500 if prompt == "hi" else None) as server:
        failure = ask([server], 3, stop)
    assert isinstance(failure, Failure) and "no answer in 4 tries" in failure.error
    assert "500" in failure.error and server.tries["hi"] == 4
    assert all(most / 2 <= s <= most for s, most in zip(stop.waits_s, [0.5, 1, 2], strict=True))


def test_a_second_server_is_asked_without_a_wait():
    stop = RecordedWaits()
    with StubServer(str, lambda *_: 500) as broken, StubServer(str.upper) as sound:
        assert ask([broken, sound], 3, stop).text == "HI"
    assert not any(stop.waits_s)


def test_nothing_more_is_sent_once_the_engine_closes():
    stop = threading.Event()
    with StubServer(str, lambda *_: stop.set() or 500) as server:
        assert isinstance(ask([server], 3, stop), Failure)
    assert len(server.calls) == 1
