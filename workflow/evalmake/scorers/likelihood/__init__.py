"""Scorers of log-likelihoods: the likeliest choice, and perplexity."""
