"""Drawing augmentation recipes and applying them."""
