"""Networks, what they predict, and the folder that a trained model is saved in."""
