"""Objects in imagery, and their outlines."""
