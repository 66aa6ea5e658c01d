"""Measure models: `doctor`, `tune` and `compare`."""
