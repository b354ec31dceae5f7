"""The bundled scenarios, experiments and models."""
