"""RLD3, its baselines and its ablations: settings of one trainer."""
