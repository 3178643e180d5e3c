"""Dates as people write them: a year, a month, a day, a span of those, or the source that stands for one."""

import os
import re
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

from skycaption.client.queries import Filter
from skycaption.errors import InvalidInputError

When: TypeAlias = str | int | date | os.PathLike[str] | Filter

_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_MOMENT = r"\d{4}(?:-[\d-]+(?:[T ][\d:.+Z-]*[\dZ])?)?"
_SPAN = re.compile(rf"({_MOMENT})|({_MOMENT})? *\.\. *({_MOMENT})?")


def period(text: str) -> tuple[datetime, datetime]:
    """When a year, month, day or moment starts, and when the next one does."""
    try:
        if not (match := _PERIOD.fullmatch(text.strip())):
            moment = datetime.fromisoformat(text.strip())
            date_only = ":" not in text and "T" not in text.upper()
            start = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            return start, start + (timedelta(days=1) if date_only else timedelta(microseconds=1))
        year, month, day = (int(part) if part else None for part in match.groups())
        start = datetime(year or 0, 1 if month is None else month, 1 if day is None else day, tzinfo=UTC)
        if day:
            return start, start + timedelta(days=1)
        return start, (start + timedelta(days=31 if month else 366)).replace(day=1)
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{text!r} is not a date. Write it as 2024-05-31.") from None


def span(text: str) -> Filter | None:
    """None if the text does not look like a date. A span takes in both its ends, and may lack one."""
    if not (match := _SPAN.fullmatch(text.strip())) or not any(match.groups()):
        return None
    first, last = match[1] or match[2], match[1] or match[3]
    return Filter(since=period(first)[0] if first else None, before=period(last)[1] if last else None)


def items_of(when: When) -> Filter:
    """Text that is no date is a source's id, as it is. Only a path object is looked for on this machine."""
    if isinstance(when, Filter):
        return when
    if isinstance(when, os.PathLike):
        return Filter(sources=[os.path.realpath(when)])
    return span(str(when)) or Filter(sources=[str(when)] if str(when).strip() else [])
