"""The networks that `network.name` chooses from."""
