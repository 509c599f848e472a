"""Keeping results, and knowing when one may be reused."""
