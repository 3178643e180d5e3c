"""The captioner's settings."""

from pydantic import Field

from skycaption.settings import Settings


class CaptionerSettings(Settings):
    device: str | None = None
    batch_size: int | None = Field(default=None, ge=1)
    max_queued: int = Field(default=2048, ge=1)
