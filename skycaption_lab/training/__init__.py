"""Training a whole model."""
