"""The fingerprint stage: what a model is, by the content of its files."""
