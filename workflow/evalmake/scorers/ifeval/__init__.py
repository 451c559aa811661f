"""IFEval (Zhou et al., 2023): instructions whose observance a program can check."""
