"""The simulator as a reinforcement-learning environment."""
