"""From a table's rows to one label for each clip: times, raters, scales and targets."""
