"""The layers that turn one frame into one vector."""
