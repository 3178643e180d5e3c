"""When an image was taken."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from skycaption.imagery.earth import LonLat

if TYPE_CHECKING:
    from skycaption.imagery.decode.tags import Tags

# Best first, in lower case without separators.
_ACQUIRED = (
    *("acquisitiondatetime", "acquisitiontime", "acquisitiondate", "dateacquired", "acquired", "sensingtime"),
    *("productstarttime", "firstlinetime", "imagingdate", "capturedate", "timecoveragestart", "nitfidatim"),
)
_EXIF_DATE = re.compile(r"^(\d{4})[:/](\d\d)[:/](\d\d)")
_PACKED = re.compile(r"^(\d{8})(\d{6})$")
_LANDSAT = re.compile(r'DATE_ACQUIRED = "?([\d-]+)(?:.*?SCENE_CENTER_TIME = "?([\d:.]+))?', re.DOTALL)
_VENDOR = re.compile(r"(?:firstLineTime|earliestAcqTime) = ([\dT:.-]+)|[aA]cquisitionDate(?:Time)?>([\dT:.+-]+)")
_WIDEST_ZONE = timedelta(hours=14)
_HALF_HOUR = timedelta(minutes=30)
_CLOCK_DRIFT = timedelta(minutes=3)
_UTC_NOTE = "its time has no zone, and is taken as UTC"


def parse_time(text: str) -> datetime | None:
    """An ISO 8601 or EXIF time, in UTC if it names no zone. None if it is neither."""
    time = _written(text)
    return time and time.replace(tzinfo=time.tzinfo or UTC)


def time_taken(
    tags: "Tags", metadata: Mapping[str, str], named: datetime | None, place: LonLat | None, notes: list[str]
) -> datetime | None:
    """`metadata` are a raster's tags, and `named` is the time in its name."""
    if time := _exposed(tags, place, notes):
        return time
    plain = {re.sub(r"[^a-z]", "", name.lower()): value for name, value in metadata.items()}
    if time := next(filter(None, (parse_time(plain.get(name, "")) for name in _ACQUIRED)), named):
        return time
    if digitised := next(_camera_times(tags, "Digitized", "exif:DateTimeDigitized", "xmp:CreateDate"), None):
        return _in_zone(digitised, place, notes)
    for name in ("datetime", "tifftagdatetime"):
        if written := _written(plain.get(name, "")):
            if name == "tifftagdatetime":
                notes.append("its time is the TIFF DateTime tag, which some software sets to the time of processing")
            return _in_zone(written, None, notes)
    return None


def vendor_time(text: str) -> str:
    """From a satellite product's own metadata file, of which GDAL finds only some."""
    if found := _LANDSAT.search(text):
        return "T".join(filter(None, found.groups()))
    return (found[1] or found[2]) if (found := _VENDOR.search(text)) else ""


def _exposed(tags: "Tags", place: LonLat | None, notes: list[str]) -> datetime | None:
    if (exact := parse_time(tags.text("drone-dji:UTCAtExposure"))) and exact.year > 2000:
        return exact
    written = list(_camera_times(tags, "Original", "exif:DateTimeOriginal", "photoshop:DateCreated"))
    if zoned := next((time for time in written if time.tzinfo), None):
        return zoned
    by_gps = _by_gps(tags)
    clock = next(iter(written), None)
    if not clock and by_gps:
        clock = next(_camera_times(tags, "Digitized", "exif:DateTimeDigitized"), None)
    if by_gps and (not clock or _is_fresh(by_gps, clock, place)):
        return by_gps
    return clock and _in_zone(clock, place, notes)


def _camera_times(tags: "Tags", event: str, *properties: str) -> Iterator[datetime]:
    from PIL.ExifTags import Base

    time, zone = tags.text(Base[f"DateTime{event}"]), tags.text(Base[f"OffsetTime{event}"])
    texts = (time + zone, time, *map(tags.text, properties))
    # A clock that was never set stands at the first day of 1970.
    return (found for found in map(_written, texts) if found and found.date().isoformat() != "1970-01-01")


def _by_gps(tags: "Tags") -> datetime | None:
    from PIL.ExifTags import GPS

    time = parse_time(tags.text("exif:GPSTimeStamp"))
    with suppress(KeyError, TypeError, ValueError, ArithmeticError):
        hours, minutes, seconds = map(float, tags.gps[GPS.GPSTimeStamp])
        if day := parse_time(str(tags.gps[GPS.GPSDateStamp])):
            time = day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    # A receiver with no fix counts from 1970, or from the start of GPS in 1980.
    return time if time and time.year > 1980 else None


def _is_fresh(by_gps: datetime, clock: datetime, place: LonLat | None) -> bool:
    """A receiver may repeat its last fix, and a camera's clock may be in any zone or unset."""
    lead = by_gps - clock.replace(tzinfo=clock.tzinfo or UTC)
    if abs(lead) > _WIDEST_ZONE + _CLOCK_DRIFT:
        return lead > timedelta(days=2)
    in_some_zone = (lead + _CLOCK_DRIFT) % _HALF_HOUR <= 2 * _CLOCK_DRIFT
    return in_some_zone or not place or by_gps > _in_zone(clock, place, []) - _HALF_HOUR


def _in_zone(time: datetime, place: LonLat | None, notes: list[str]) -> datetime:
    if time.tzinfo:
        return time
    # A bare date would move to the day before.
    if not place or time.time() == datetime.min.time():
        notes.append(_UTC_NOTE)
        return time.replace(tzinfo=UTC)
    from zoneinfo import ZoneInfo

    from tzfpy import get_tz

    zone = get_tz(*place) or "UTC"
    notes.append(f"its time has no zone, and is taken as that of its place, {zone}")
    return time.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def _written(text: str) -> datetime | None:
    """In UTC if it names a zone. The zeros of an unset camera clock are no time."""
    if not text:
        return None
    text = _PACKED.sub(r"\1T\2", _EXIF_DATE.sub(r"\1-\2-\3", text.strip("\0 ").upper()))
    try:
        time = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))
        return None if not 1800 < time.year < 9999 else time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None
