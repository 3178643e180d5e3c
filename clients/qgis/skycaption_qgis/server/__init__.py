"""Reaching a skycaption server."""
