"""From a clip to an array over time."""
