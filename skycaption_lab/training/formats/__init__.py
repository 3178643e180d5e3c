"""Models of older formats, as the start of further training."""
