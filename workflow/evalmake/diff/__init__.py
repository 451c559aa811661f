"""Compare two runs: their protocols, their scores item by item, and the items that flipped."""
