"""Run a model's code where it can harm nothing. See docs/open-ended.md."""
