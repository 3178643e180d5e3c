"""The commands that fill, keep and serve an archive."""
