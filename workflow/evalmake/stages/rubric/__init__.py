"""The rubric stage: one cell's responses become the items that a judge is asked."""
