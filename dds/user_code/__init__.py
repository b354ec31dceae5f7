"""Python that users supply, as plugins and generators: importing it, and knowing what it depends on."""
