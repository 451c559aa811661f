"""Scorers of overlap with reference texts: ROUGE, BLEU and chrF."""
