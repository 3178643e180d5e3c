"""Where a source came from. It is stored beside the recipe, so that later runs know the source again."""

import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

from skycaption.imagery.types import CatalogPlace, CloudCode, CloudMask, Location, Sheet


@dataclass(frozen=True, slots=True)
class Origin:
    """The first six are what a STAC catalog said. `digest`, `size` and `inode` are of a local file."""

    time: datetime | None = None
    band_names: tuple[str, ...] = ()
    partners: tuple[str, ...] = ()
    """Paths are from the source's folder, so that they hold when it is moved."""

    place: CatalogPlace | None = None
    signed: bool = False
    clouds: tuple[str, ...] = ()
    """Its cloud mask's path or URL, and that mask's code."""

    sheet: Sheet | None = None
    date: datetime | None = None
    url: str = ""
    """The sealed URL that it was last read from, if that is not its id."""

    digest: str = ""
    size: int | None = None
    inode: int | None = None

    @classmethod
    def of(cls, location: Location, url: str, digest: str) -> Self:
        partners = tuple(_relative(each, location) for each in location.partners)
        clouds = (_relative(location.clouds.location, location), location.clouds.code) if location.clouds else ()
        told = cls(
            location.time,
            location.band_names,
            partners,
            location.place,
            location.signed,
            clouds,
            location.sheet,
            location.date,
        )
        if location.remote:
            return replace(told, url="" if url == location.name else url)
        size, inode = file_marks(location.address) or (None, None)
        return replace(told, digest=digest, size=size, inode=inode)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        time, date = (datetime.fromisoformat(stored[name]) if name in stored else None for name in ("time", "date"))
        sheet = Sheet.restored(stored["sheet"]) if "sheet" in stored else None
        place = None
        if said := stored.get("place"):
            place = CatalogPlace(said["outline"], said["crs"], tuple(said["transform"]), tuple(said["size"]))
        plain = {name: stored[name] for name in ("signed", "url", "digest", "size", "inode") if name in stored}
        band_names, partners, clouds = (tuple(stored.get(name, ())) for name in ("band_names", "partners", "clouds"))
        return cls(time, band_names, partners, place, clouds=clouds, sheet=sheet, date=date, **plain)

    def stored(self) -> dict[str, Any]:
        values = asdict(self) | {
            "time": self.time and self.time.isoformat(),
            "date": self.date and self.date.isoformat(),
        }
        values["sheet"] = self.sheet and self.sheet.stored()
        return {name: value for name, value in values.items() if value}

    def told_of(self, location: Location) -> Location:
        """The location with what the catalog said."""
        partners = tuple(_resolved(name, location) for name in self.partners)
        clouds = CloudMask(_resolved(self.clouds[0], location), CloudCode(self.clouds[1])) if self.clouds else None
        address = self.sheet.level.template if self.sheet and not location.sheet else location.address
        told = (self.time, self.band_names, partners, self.place, self.signed, clouds, self.sheet, self.date)
        return Location(location.name, address, *told)


def _relative(file: Location, source: Location) -> str:
    folder = os.path.dirname(source.name)  # noqa: PTH120
    return os.path.relpath(file.name, folder) if file.name[0] == folder[0] == "/" else file.name


def _resolved(name: str, source: Location) -> Location:
    if "://" not in name:
        name = os.path.normpath(os.path.join(os.path.dirname(source.name), name))  # noqa: PTH118, PTH120
    return Location(name, name)


def file_marks(path: str) -> tuple[int | None, int] | None:
    """A file's size and inode, which a rename keeps. A VRT has no size, as it may name its members anew."""
    try:
        status = os.stat(path)  # noqa: PTH116 (several times faster, and called for every source)
    except OSError:
        return None
    return None if path.lower().endswith(".vrt") else status.st_size, status.st_ino
