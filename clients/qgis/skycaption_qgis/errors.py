"""The errors that the plugin shows."""


class PluginError(Exception):
    """Its text names the cause and the remedy."""


class StoppedError(PluginError):
    """The user ended the work."""
