"""Using models and streams on videos outside the pipeline."""
