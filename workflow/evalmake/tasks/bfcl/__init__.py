"""The Berkeley Function-Calling Leaderboard's five categories of August 2024."""
