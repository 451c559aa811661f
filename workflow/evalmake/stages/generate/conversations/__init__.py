"""Hold conversations inside a generate job. Each turn is an ordinary request to the runner."""
