"""When an image was taken."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

# Best first, in lower case without separators. The last is often when the file was made from the imagery.
_TAGS = (
    "acquisitiondatetime",
    "acquisitiontime",
    "acquisitiondate",
    "dateacquired",
    "acquired",
    "sensingtime",
    "productstarttime",
    "datetime",
    "tifftagdatetime",
)
_EXIF_DATE = re.compile(r"^(\d{4})[:/](\d\d)[:/](\d\d)")


def parse_time(text: str, notes: list[str] | None = None) -> datetime | None:
    """An ISO 8601 or EXIF time in UTC, or None if it is neither, as with the zeros of an unset camera clock."""
    try:
        time = datetime.fromisoformat(_EXIF_DATE.sub(r"\1-\2-\3", text.strip("\0 ").upper()))
        if time.tzinfo:
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    if notes is not None:
        notes.append("its time has no zone, and is taken as UTC")
    return time.replace(tzinfo=UTC)


def time_of_tags(tags: Mapping[str, str], notes: list[str]) -> datetime | None:
    plain = {re.sub(r"[^a-z]", "", name.lower()): value for name, value in tags.items()}
    for name in _TAGS:
        if time := parse_time(plain.get(name, ""), notes):
            if name == "tifftagdatetime":
                notes.append("its time is the TIFF DateTime tag, which some software sets to the time of processing")
            return time
    return None
