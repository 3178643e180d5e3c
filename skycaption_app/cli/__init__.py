"""The `skycaption` command."""
