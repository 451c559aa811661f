"""The findings that go beyond one cell: comparisons, averages, ablations and chosen checkpoints."""
