"""The one kind of error that the panel shows."""


class PluginError(Exception):
    """Its text names the cause and the remedy."""
