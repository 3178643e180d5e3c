"""Where and when an image was taken."""
