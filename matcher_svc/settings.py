"""The matcher's settings."""

from pydantic import Field, SecretStr

from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.catalog import Catalog
from skycaption.runtime.settings import Settings, from_secret


class MatcherSettings(Settings):
    database_url: SecretStr | None = Field(default_factory=from_secret("database_url"))
    """A PostgreSQL catalog. The archive folder then holds only snapshots."""

    shard: str = "0/1"

    @property
    def catalog(self) -> Catalog:
        return Catalog(ArchiveFolder(self.archive), self.database_url.get_secret_value() if self.database_url else None)
