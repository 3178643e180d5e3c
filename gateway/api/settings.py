"""The gateway's settings."""

from pathlib import Path

from pydantic import DirectoryPath, Field, HttpUrl, SecretStr

from skycaption.runtime.settings import Settings, from_secret


class GatewaySettings(Settings):
    """The inner services' addresses. One that is unset is the private socket of that service for this archive."""

    captioner: str | None = None
    encoder: str | None = None
    matcher: str | None = None
    """One address for each shard, with spaces between."""

    pages: DirectoryPath | None = None
    """A folder of saved pages. It allows `describe` the provider "local"."""

    contact: str | None = Field(default=None, pattern=r"^[ -~]+$")
    """An email address or URL for the User-Agent. It allows the provider "commons"."""

    vision_key: SecretStr | None = Field(default_factory=from_secret("vision_key"))
    """It allows the provider "vision"."""

    commons_url: HttpUrl = HttpUrl("https://commons.wikimedia.org/w/api.php")
    vision_url: HttpUrl = HttpUrl("https://vision.googleapis.com/v1/images:annotate")
    cache_dir: Path | None = None
