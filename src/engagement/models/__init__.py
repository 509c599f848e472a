"""Networks only: nothing here reads a file or trains."""
