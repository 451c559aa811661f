"""Keepers: processes that run generate jobs on this machine, and hold the engine between them."""
