"""The tables for a paper, before they are set in any format."""
