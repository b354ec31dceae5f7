"""Searching settings for the best value of a score, under limits on others."""
