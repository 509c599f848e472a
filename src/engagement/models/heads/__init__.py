"""The temporal networks, each of which summarises a sequence of per-frame vectors."""
