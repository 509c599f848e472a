"""From a video file to the frames that a player would show."""
