"""A reader for each layout of dataset."""
