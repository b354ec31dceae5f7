"""The built-in strategies. Each uses only what `import dds` offers."""
