"""The table of one cell's responses: a row for each request, in the order of the items."""

import json

import pyarrow as pa

from evalmake.engines.registry import is_served
from evalmake.store import token_logprobs
from evalmake.store.requests import REFUSED
from evalmake.system.tables import Row

# With `sampling.logprobs`. The samples have these columns too.
LOGPROBS = {
    "token_ids": pa.large_list(pa.int32()),
    "token_logprobs": pa.large_list(pa.float32()),
    "top_ids": pa.large_list(pa.list_(pa.int32())),
    "top_logprobs": pa.large_list(pa.list_(pa.float32())),
    "entropy": pa.float64(),
    "entropy_mass": pa.float64(),
}
RESPONSES = pa.schema(
    {
        "id": pa.string(),
        "sample": pa.int32(),
        "part": pa.int32(),
        "prompt": pa.large_string(),
        "prompt_truncated": pa.bool_(),
        "prompt_tokens": pa.int32(),
        "key": pa.string(),
        "response": pa.large_string(),
        "finish_reason": pa.string(),
        "stop": pa.string(),
        "output_tokens": pa.int32(),
        "logprob": pa.float64(),
        "greedy": pa.bool_(),
        "retries": pa.int32(),
        "refused": pa.bool_(),
        "answered_by": pa.string(),
        "conversation": pa.large_string(),  # JSON, as its record has it
        **LOGPROBS,
    }
)


def response_row(request: Row, record: Row) -> Row:
    lengths = {"prompt_tokens": request["length"], "output_tokens": len(record.get("tokens", ()))}
    if is_served(record["made_by"]["engine"].partition(" ")[0]):  # Only a server counts its tokens.
        lengths = record.get("usage", {})
    said = {"response": record.get("text"), "refused": record.get("finish_reason") in REFUSED}
    if "conversation" in record:
        lengths = record["usage"]
        said["conversation"] = json.dumps(record["conversation"], ensure_ascii=False)
    return request | record | lengths | said | _logprobs(record)


def _logprobs(record: Row) -> Row:
    if "logprobs" not in record:
        return {}
    found = token_logprobs.unpack(record["logprobs"])
    return {
        "token_ids": record["tokens"],
        "token_logprobs": found.own,
        "top_ids": list(found.top_ids),
        "top_logprobs": list(found.top),
        "entropy": found.entropy(),
        "entropy_mass": found.mass(),
    }
