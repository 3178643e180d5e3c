"""Where a source came from. It is stored beside the recipe, so that later runs know the source again."""

import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

from skycaption.imagery.types import Location


@dataclass(frozen=True, slots=True)
class Origin:
    """`time` and `band_names` are what a STAC catalog said. `digest`, `size` and `inode` are of a local file."""

    time: datetime | None = None
    band_names: tuple[str, ...] = ()
    url: str = ""
    """The sealed URL that it was last read from, if that is not its id."""

    digest: str = ""
    size: int | None = None
    inode: int | None = None

    @classmethod
    def of(cls, location: Location, url: str, digest: str) -> Self:
        if location.remote:
            return cls(location.time, location.band_names, url="" if url == location.name else url)
        size, inode = file_marks(location.address) or (None, None)
        return cls(location.time, location.band_names, "", digest, size, inode)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        time = datetime.fromisoformat(stored["time"]) if "time" in stored else None
        plain = {name: stored[name] for name in ("url", "digest", "size", "inode") if name in stored}
        return cls(time, tuple(stored.get("band_names", ())), **plain)

    def stored(self) -> dict[str, Any]:
        values = asdict(self) | {"time": self.time and self.time.isoformat()}
        return {name: value for name, value in values.items() if value}

    def told_of(self, location: Location) -> Location:
        """The location with what the catalog said."""
        return replace(location, time=self.time, band_names=self.band_names)


def file_marks(path: str) -> tuple[int | None, int] | None:
    """A file's size and inode, which a rename keeps. A VRT has no size, as it may name its members anew."""
    try:
        status = os.stat(path)  # noqa: PTH116 (several times faster, and called for every source)
    except OSError:
        return None
    return None if path.lower().endswith(".vrt") else status.st_size, status.st_ino
