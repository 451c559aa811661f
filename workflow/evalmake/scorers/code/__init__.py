"""The scorer that runs a model's code with its tests, in a sandbox."""
