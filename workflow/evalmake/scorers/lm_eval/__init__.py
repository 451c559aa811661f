"""Score an lm-eval task by its own filters, metrics and aggregations."""
