"""Train and evaluate student-engagement models on labelled webcam clips."""
