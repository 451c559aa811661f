"""What a run has to show before it ends. Nothing here writes to its results."""
