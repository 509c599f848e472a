"""Where and how work runs, and how it finds the parts that params.yaml names."""
