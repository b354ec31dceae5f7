"""A strategy at work on a real service's state."""
