"""A clip's source: its hash, and the tables of other toolkits that can stand in for a video."""
