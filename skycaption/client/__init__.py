"""The Python client, and the values that it takes and returns."""
