"""Stub servers that refuse what hosted APIs refuse, in the form of each one's errors."""

from stub_server import StubServer


def openai_error(status, message, param=None, code=None):
    error = {"message": message, "type": "invalid_request_error", "param": param, "code": code}
    return status, {"error": error}


def anthropic_error(status, message, kind="invalid_request_error", **more):
    return status, {"type": "error", "error": {"type": kind, "message": message, **more}}


def gemini_error(status, message, name="INVALID_ARGUMENT", details=()):
    error = {"code": status, "message": message, "status": name, "details": list(details)}
    return status, [{"error": error}]


def reply(finish_reason="stop", model="served", **message):
    choice = {"finish_reason": finish_reason} | ({"message": message} if message else {})
    return 200, {"model": model, "choices": [choice], "usage": {"prompt_tokens": 5}}


class OpenAI(StubServer):
    """A chat model, with a key that may not list models."""

    listing = openai_error(403, "Missing scopes: api.model.read")

    def refusal(self, body):
        if "prompt" in body:
            said = "This is a chat model and not supported in the v1/completions endpoint."
            return openai_error(404, said, "model")
        if len(body.get("stop", ())) > 4:
            said = "Invalid 'stop': array too long. Expected an array with maximum length 4."
            return openai_error(400, said, "stop", "array_above_max_length")
        return None


class OpenAIReasoning(OpenAI):
    def refusal(self, body):
        for name in ("max_tokens", "stop", "top_p", "presence_penalty", "frequency_penalty"):
            if name in body and "messages" in body:
                said = f"Unsupported parameter: '{name}' is not supported with this model."
                if name == "max_tokens":
                    said += " Use 'max_completion_tokens' instead."
                return openai_error(400, said, name, "unsupported_parameter")
        if (temperature := body.get("temperature", 1)) != 1:
            said = (
                f"Unsupported value: 'temperature' does not support {temperature} with this model. "
                "Only the default (1) value is supported."
            )
            return openai_error(400, said, "temperature", "unsupported_value")
        return super().refusal(body)


class Anthropic(StubServer):
    listing = anthropic_error(401, "Invalid bearer token", "authentication_error")

    def refusal(self, body):
        if "prompt" in body:
            return anthropic_error(404, "Not found", "not_found_error")
        if "temperature" in body and "top_p" in body:
            said = "`temperature` and `top_p` cannot both be specified for this model."
            return anthropic_error(400, said)
        if any(stop.isspace() for stop in body.get("stop", ())):
            said = "stop_sequences: each stop sequence must contain non-whitespace"
            return anthropic_error(400, said)
        return None


class AnthropicWithoutSampling(Anthropic):
    def refusal(self, body):
        for name in ("temperature", "top_p"):
            if name in body:
                return anthropic_error(400, f"`{name}` is deprecated for this model.")
        return super().refusal(body)


class Gemini(StubServer):
    listing = 200, {"data": [{"id": "models/served", "owned_by": "google"}]}

    def refusal(self, body):
        if "prompt" in body:
            return gemini_error(404, "Not found", "NOT_FOUND")
        said = [
            f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
            for name in ("frequency_penalty", "seed")
            if name in body
        ]
        if "presence_penalty" in body:
            said.append("Penalty is not enabled for this model")
        if (count := len(body.get("stop", ()))) > 5:
            said.append(f"It has a stopSequences value of {count}, but the range is from 1 to 5.")
        return gemini_error(400, "\n".join(said)) if said else None
