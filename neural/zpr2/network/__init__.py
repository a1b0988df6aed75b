"""The encoder and its heads, their predictions, and the saved model."""
