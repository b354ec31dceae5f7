"""Running jobs on worker processes, here or on a cluster, and showing their progress."""
