"""Where things are: the sphere, the city's cells, and travel between points."""
