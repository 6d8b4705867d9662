"""The `predictive` pushback policy."""
