"""pfgen-bench's prompts, reference files and leaderboard submissions."""
