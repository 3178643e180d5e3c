"""The protocols of `skycaption evaluate`, and their measures."""
