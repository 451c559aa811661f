"""The table of items that every source of tasks writes."""

from dataclasses import dataclass, field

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
    }
)


@dataclass(frozen=True, slots=True)
class ItemSummary:
    """What a source says about the items that it wrote."""

    shots: list[tuple[str, str]]  # the prompt and the answer of each worked example
    types: dict[str, list[str]]  # the names of the types that each of the rows' fields has
    doubts: list[str] = field(default_factory=list)  # for the user
