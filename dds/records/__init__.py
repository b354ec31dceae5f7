"""Trip and driver files, as they come, read into arrays."""
