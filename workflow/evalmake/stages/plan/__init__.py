"""The plan stage: which requests the store lacks, why, and how they are packed into shards."""
