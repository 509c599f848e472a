"""Finding a face and following it through a clip."""
