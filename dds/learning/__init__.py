"""What every learning strategy shares: agents, training and the model file."""
