"""Tasks in which a model is asked several times, or is given tools."""
