"""Engines, which turn requests into results, and the runner that puts the store in front."""
