"""The usual source of tasks: rows of data, and the templates that a YAML task gives for them."""
