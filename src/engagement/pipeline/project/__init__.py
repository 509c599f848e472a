"""Making, upgrading and driving a project."""
