"""Translate other tools' reasons for the end of a response into "stop" and "length"."""

import re
from collections import Counter

# In small letters and without separators, so that max_tokens is also MAX_TOKENS and maxTokens.
_SPELLINGS = {
    "length": (
        "length",  # OpenAI chat, Mistral, TGI, Ollama, vLLM
        "maxoutputtokens",  # OpenAI Responses, in `incomplete_details`
        "incomplete",  # OpenAI Responses, as `status`. A content filter gives it too
        "maxtokens",  # Anthropic, Gemini, Bedrock, Cohere
        "modelcontextwindowexceeded",  # Anthropic, Bedrock
        "modellength",  # Mistral
        "errorlimit",  # Cohere
        "limit",  # llama.cpp
        *("maxlength", "maxnewtokens", "maxcompletiontokens", "tokenlimit", "truncated"),
    ),
    "stop": (
        *("stop", "stopsequence", "stopcriteriamet", "word"),
        *("endturn", "eos", "eostoken", "endoftext"),
        *("complete", "completed", "finish", "finished"),
        *("toolcall", "toolcalls", "tooluse", "functioncall"),
    ),
}
_MEANINGS = {spelling: ours for ours, spellings in _SPELLINGS.items() for spelling in spellings}


def finish_reason(written: str) -> str | None:
    """Return "stop" or "length", or any other reason as it was written. None if it is blank."""
    # An SDK's enumeration is printed as FinishReason.MAX_TOKENS.
    bare = re.sub(r"[\W_]", "", written.lower()).removeprefix("finishreason")
    return _MEANINGS.get(bare, written.strip() or None)


def reason_notices(counts: Counter[str | None]) -> list[str]:
    """Return a warning if there are other reasons, such as a content filter or an error."""
    others = [(why, n) for why, n in counts.most_common() if why and why not in _SPELLINGS]
    listed = ", ".join(f"{why!r:.40} ({n:,})" for why, n in others[:5])
    notice = (
        f"{sum(n for _, n in others):,} responses have a finish reason that is neither a normal "
        f"end nor a token limit: {listed}. They are scored as they stand. To count them as cut "
        "off, write `length`"
    )
    return [notice] if others else []
