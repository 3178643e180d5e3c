"""What the capabilities of a WMS and of a WMTS have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, islice, takewhile
from xml.etree.ElementTree import Element, fromstring

from skycaption.errors import UnreadableImageError
from skycaption.imagery.georef.times import parse_time
from skycaption.imagery.services.layers import Date

ROOT = re.compile(rb"<(?:\w+:)?(?:WMS_|WMT_MS_)?Capabilities\b")

# The first two are JPEG where there is imagery, and transparent where there is none.
_FORMATS = ("image/vnd.jpeg-png", "image/jpgpng", "image/jpeg", "image/jpg", "image/png", "image/webp")
_MOST_DATES = 10_000


def parse(document: bytes) -> Element:
    """Without namespaces, which services get wrong."""
    root = fromstring(document.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def texts(element: Element, path: str) -> list[str]:
    return [each.text.strip() for each in element.iterfind(path) if each.text]


def best_format(offered: Sequence[str]) -> str:
    if chosen := next((each for kind in _FORMATS for each in offered if each.lower().startswith(kind)), None):
        return chosen
    raise UnreadableImageError("the service offers no JPEG, PNG or WebP pictures of it")


def dates(values: Iterable[str], default: str) -> list[Date]:
    """Those of a time dimension, with the default last. `values` may be lists, and spans such as 2018/2024/P2Y."""
    listed = (each for value in values for part in value.split(",") for each in _steps(part.strip()))
    found = {time: value for value in (*listed, default) if (time := start_of(value))}
    return sorted(map(Date, found, found.values()), key=lambda date: (date.value == default, date.time))


def start_of(value: str) -> datetime | None:
    value = value.partition("/")[0]
    return parse_time(f"{value}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", value) else value)


def _steps(value: str) -> Iterator[str]:
    span = re.fullmatch(r"([^/]+)/([^/]+)/P([1-9]\d{0,3})([YMD])", value)
    if not (span and (first := start_of(span[1]))):
        return iter([value])
    last = start_of(span[2]) or datetime.now(UTC)

    def stepped(steps: int) -> datetime:
        if span[4] == "D":
            return first + timedelta(days=steps)
        years, month = divmod(first.month - 1 + steps * (12 if span[4] == "Y" else 1), 12)
        return first.replace(first.year + years, month + 1, 1) + timedelta(days=first.day - 1)

    times = takewhile(last.__ge__, map(stepped, count(0, int(span[3]))))
    # Each is written as the first is.
    written = [time.date().isoformat()[: len(span[1])] + span[1][10:] for time in times]
    return islice(reversed(written), _MOST_DATES)
