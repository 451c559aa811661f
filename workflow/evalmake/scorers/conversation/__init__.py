"""Scorers of what happened in a conversation: its calls, or its environment's result."""
