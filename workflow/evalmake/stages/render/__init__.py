"""The render stage: items become one model's requests, as token ids with their keys."""
