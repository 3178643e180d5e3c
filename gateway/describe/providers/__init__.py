"""Sources of pages that have images like a photo."""
