"""An OpenAI-compatible server on loopback, whose answers and faults a test chooses."""

import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler

from loopback_server import LoopbackServer


class StubServer(LoopbackServer):
    """`answer(prompt)` gives the text. `fault(prompt, earlier_tries)` may name a misbehaviour,
    or give a whole reply as a status and a JSON document.
    """

    listing = 200, {"data": [{"id": "served", "owned_by": "a test"}]}

    def __init__(self, answer, fault=lambda prompt, tries: None):
        self.answer, self.fault = answer, fault
        self.calls, self.tries = [], Counter()  # a call is its time, prompt, headers and body
        self.busy = self.most_busy = 0
        self.lock = threading.Lock()
        super().__init__(_Handler)
        self.url = f"{self.origin}/v1"

    def model(self, **options):
        return {"path": "served", "engine": "openai", "options": {"base_url": self.url} | options}

    def refusal(self, body):
        """Return the reply to a body that this server does not take."""

    def handle_error(self, *_):
        """A client that has given up on a stalled reply is no error."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, document = self.server.listing
        self._send(status, json.dumps(document))

    def do_POST(self):
        stub, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["prompt"] if "prompt" in body else body["messages"][-1]["content"]
        with stub.lock:
            stub.calls.append((time.monotonic(), prompt, dict(self.headers), body))
            fault = stub.refusal(body) or stub.fault(prompt, stub.tries[prompt])
            stub.tries[prompt] += 1
            stub.busy += not fault
            stub.most_busy = max(stub.most_busy, stub.busy)
        if isinstance(fault, tuple):
            self._send(fault[0], json.dumps(fault[1]))
            return
        text = stub.answer(prompt)
        with stub.lock:
            stub.busy -= not fault
        said = {"text": text} if "prompt" in body else {"message": {"content": text}}
        reply = {
            "model": body["model"],
            "choices": [said | {"finish_reason": "abort" if fault == "abort" else "stop"}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 3},
        }
        if isinstance(fault, int):
            echo = json.dumps({"error": {"message": f"no: {self.headers['Authorization']}"}})
            self._send(fault, echo, {"Retry-After": "2"} if fault == 429 else {})
        elif fault == "stall":
            time.sleep(4)
        elif body.get("stream"):
            self._send(200, f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n")
        else:
            self._send(200, json.dumps(reply), cut=fault == "cut")

    def _send(self, status, text, headers=(), cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode()[: 30 if cut else None])

    def log_message(self, *_):
        pass
