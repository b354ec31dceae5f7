"""What a batch keeps of its runs, and the comparisons drawn from it."""
