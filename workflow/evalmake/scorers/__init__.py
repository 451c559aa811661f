"""Scorers turn items and responses into scores. They know nothing of engines."""
