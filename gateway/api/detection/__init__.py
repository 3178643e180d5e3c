"""The calls that find, teach, count and compare."""
