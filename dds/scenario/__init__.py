"""From a YAML file to one night's orders and drivers."""
