"""The gateway's settings."""

from skycaption.settings import Settings


class GatewaySettings(Settings):
    """The inner services' addresses. One that is unset is the private socket of that service for this archive."""

    captioner: str | None = None
    encoder: str | None = None
    matcher: str | None = None
    """One address for each shard, with spaces between."""
