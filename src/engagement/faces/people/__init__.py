"""Everyone in a recording: where each is, whether they are alive, and which tile is theirs."""
