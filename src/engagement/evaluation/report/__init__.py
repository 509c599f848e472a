"""Presenting a comparison of models: as a page, as Markdown and as LaTeX."""
