"""Where and how work runs. Nothing here changes a result."""
