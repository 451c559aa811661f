"""Read a server's error reply: its words, and what kind of error it is."""

import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

_TEMPORARY = {408, 409, 425, 429}  # and every 5xx
_LONGEST_WAIT_S = 3600.0
# OpenAI's two codes, Anthropic's, and the end of the name of a daily quota at Gemini.
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|enforced_spend_limit_reached|PerDayPer"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management policy)|was flagged", re.IGNORECASE)
# What Anthropic and Gemini call a parameter in their errors, where that is not OpenAI's name.
_OTHER_NAMES = {
    "stop": "stop_sequences",
    "max_tokens": "max_output_tokens",
    "presence_penalty": "penalty",
    "frequency_penalty": "penalty",
}


@dataclass(frozen=True, slots=True)
class ErrorReply:
    status: int
    body: str  # without the API key
    retry_after: str = ""  # the header

    def __str__(self) -> str:
        return f"{self.status} {self.message:.400}"

    @property
    def message(self) -> str:
        """Return the server's own words on one line, or the whole body if it has another form."""
        words = self.body
        with suppress(ValueError, LookupError, TypeError):
            document = json.loads(self.body)
            document = document[0] if isinstance(document, list) else document  # as from Gemini
            words = str(document["error"]["message"])
        return " ".join(words.encode(errors="replace").decode().split()).rstrip(".")

    @property
    def is_out_of_quota(self) -> bool:
        return self.status == 402 or bool(_NO_QUOTA.search(self.body))

    @property
    def is_temporary(self) -> bool:
        # OpenAI's 429 for one request that is larger than a whole minute's allowance.
        if self.is_out_of_quota or self.message.startswith("Request too large"):
            return False
        return self.status in _TEMPORARY or self.status >= 500

    @property
    def is_filtered(self) -> bool:
        return bool(_FILTERED.search(self.body))

    @property
    def is_out_of_tokens(self) -> bool:
        """Return whether this is OpenAI's way to say that reasoning used the whole token limit."""
        return "model output limit was reached" in self.message

    @property
    def wait_s(self) -> float:
        """Return how long the server asks us to wait. Gemini says that in the body."""
        in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', self.body)
        wait, seconds = self.retry_after or (in_body[1] if in_body else ""), 0.0
        with suppress(ValueError):
            if wait.replace(".", "", 1).isdigit():
                seconds = float(wait)
            else:
                seconds = parsedate_to_datetime(wait).timestamp() - time.time()
        return min(seconds, _LONGEST_WAIT_S)

    def named(self, parameters: Iterable[str]) -> list[str]:
        """Return the parameters that the message or the reply's `param` field names."""
        param = re.search(r'"param":\s*"(\w+)"', self.body)
        words = set(map(_bare, re.findall(r"\w+", f"{self.message} {param[1] if param else ''}")))
        return [
            name
            for name in parameters
            if words & {_bare(name), _bare(_OTHER_NAMES.get(name, name))}
        ]


def _bare(name: str) -> str:
    """Return a name in small letters and without separators, so that top_p is also topP."""
    return name.replace("_", "").lower()


def without_key(text: str, key: str) -> str:
    """Return the text with the API key hidden, and also its ends, which servers quote."""
    text = text.replace(key, "[the key]") if key else text
    if len(key) < 12:  # A placeholder, whose ends would be found in ordinary words.
        return text
    start, end = re.escape(key[:4]), re.escape(key[-4:])
    return re.sub(rf"\b{start}[\w*.-]*[\w*]|[*.]+{end}\b", "[the key]", text)
