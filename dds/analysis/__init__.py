"""Questions about a scenario that no single run answers."""
