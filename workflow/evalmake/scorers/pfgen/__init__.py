"""pfgen-bench (Imajo et al., arXiv:2502.09316): its prompts, references and scores."""
