"""A sweep whose trainer goes on saving checkpoints, and deleting the old ones."""
