"""Decoding videos and choosing their frames."""
