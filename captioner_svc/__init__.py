"""The captioner: pixels to captions and an image vector."""
