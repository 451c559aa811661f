"""The generate stage: run one shard, and append each result to the store as it finishes."""
