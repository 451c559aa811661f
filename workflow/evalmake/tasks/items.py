"""The table of items that every source of tasks writes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

ITEMS = pa.schema(
    {
        "id": pa.string(),
        "fields": pa.large_string(),  # the row, as JSON
        "messages": pa.large_string(),  # JSON
        "system": pa.large_string(),
        "prefix": pa.large_string(),
        "shots": pa.list_(pa.int32()),  # positions in the summary's `shots`
        "choices": pa.list_(pa.large_string()),
        "continuation": pa.large_string(),
        "targets": pa.list_(pa.large_string()),
        "number_targets": pa.list_(pa.large_string()),  # those that were numbers in the data
        "group": pa.string(),
        "cluster": pa.string(),
        # Whatever else a source has to tell its own `Requests`, and its own scorer.
        "for_requests": pa.large_string(),
        "for_scorer": pa.large_string(),
    }
)


@dataclass(frozen=True, slots=True)
class ItemSummary:
    """What a source says about the items that it wrote."""

    shots: list[tuple[str, str]]  # the prompt and the answer of each worked example
    types: dict[str, list[str]]  # the names of the types that each of the rows' fields has
    doubts: list[str] = field(default_factory=list)  # for the user
    hashes: dict[str, str] = field(default_factory=dict)  # what a run from the lock must find
    # The user's files that it read or ran, by the task's key that names the first of them.
    own_files: dict[str, list[Path]] = field(default_factory=dict)
    watched: list[Path] = field(default_factory=list)  # other files whose edits make new items
    for_scorer: dict[str, Any] = field(default_factory=dict)
    protocol: dict[str, Any] = field(default_factory=dict)  # its `shots` and `version`


@dataclass(frozen=True, slots=True)
class Fetched:
    """What a source has downloaded for one task."""

    folder: Path
    files: list[Path]  # in that folder, which an export copies
    watched: list[Path]  # the files that they were made from
