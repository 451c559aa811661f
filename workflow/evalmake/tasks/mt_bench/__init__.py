"""MT-Bench: 80 questions of two turns, which a judge rates."""
