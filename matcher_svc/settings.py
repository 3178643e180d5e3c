"""The matcher's settings."""

from pydantic import Field, SecretStr

from skycaption.runtime.settings import Settings, from_secret


class MatcherSettings(Settings):
    database_url: SecretStr | None = Field(default_factory=from_secret("database_url"))
    """A PostgreSQL catalog. The archive folder then holds only snapshots."""

    shard: str = "0/1"
