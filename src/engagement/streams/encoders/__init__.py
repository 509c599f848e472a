"""The encoders, each of which turns a clip's pictures into a row for each frame."""
