"""The report stage: from scored cells to what people read."""
