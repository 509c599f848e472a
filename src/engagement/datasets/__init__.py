"""Reading, checking and splitting a labelled dataset, and rendering the demo."""
