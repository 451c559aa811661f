"""The collect stage: one cell's responses, from the store or from a file made elsewhere."""
