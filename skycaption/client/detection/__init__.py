"""The client's part of `find`, `teach` and `changes`."""
