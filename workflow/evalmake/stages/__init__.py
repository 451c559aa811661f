"""The stages of a run, a folder each. docs/architecture.md follows one prompt through them."""
