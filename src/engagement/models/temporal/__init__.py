"""Networks that summarise a sequence of per-frame vectors, behind one interface."""
