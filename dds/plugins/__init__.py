"""From a name, a file or an object to a strategy, and one run of it."""
