"""Search aerial imagery with a sentence or an example image."""
