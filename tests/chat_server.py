"""A server whose replies a test writes, from the whole conversation."""

import json
import secrets

from stub_server import StubServer


def call(name, **arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


class ChatServer(StubServer):
    """`reply(body)` gives a text, a list of calls, or a status with a document.

    As OpenAI does, it gives calls random ids, and checks tools' names and that calls are answered.
    """

    def __init__(self, reply):
        self._reply = reply
        super().__init__(None)

    @property
    def bodies(self):
        return [body for *_, body in self.calls]

    def refusal(self, body):
        messages = body.get("messages", [])
        calls = [each for message in messages for each in message.get("tool_calls", [])]
        answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        if (
            answered != [each["id"] for each in calls]
            or any("." in each["function"]["name"] for each in [*calls, *body.get("tools", [])])
            or not all(isinstance(each["function"]["arguments"], str) for each in calls)
        ):
            return 400, {"error": {"message": "invalid tools or calls"}}

        said = self._reply(body)
        if isinstance(said, tuple):
            return said
        if isinstance(said, list):
            made = [{"id": secrets.token_hex(), "type": "function", "function": f} for f in said]
            choice = {"message": {"content": None, "tool_calls": made}}
        else:
            choice = {"message": {"content": said}} if messages else {"text": said}
        choice["finish_reason"] = "tool_calls" if isinstance(said, list) else "stop"
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 3}}
