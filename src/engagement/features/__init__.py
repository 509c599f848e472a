"""Turning clips into pixels and backbone features."""
