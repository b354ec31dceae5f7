"""The simulation of one night, and what a strategy sees of it."""
