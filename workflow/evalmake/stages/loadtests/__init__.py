"""The stages that plan load tests, run them and gather their results."""
