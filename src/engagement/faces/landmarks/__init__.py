"""Measuring a followed face with the networks of MediaPipe's Face Landmarker."""
