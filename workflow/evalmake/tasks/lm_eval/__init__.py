"""lm-eval as a library of tasks: it builds the prompts, and evalmake does the asking."""
