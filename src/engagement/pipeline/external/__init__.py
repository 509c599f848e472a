"""Testing a trained model on a dataset other than its own."""
