"""The score stage: each sample's extracted answer and score, and each item's metrics."""
