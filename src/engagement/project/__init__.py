"""The DVC project around the package: its params, paths and lock."""
