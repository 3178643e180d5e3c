"""Whether a collection's extent leaves room for items that a search wants."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from shapely.geometry import shape

from skycaption.imagery import earth
from skycaption.imagery.georef.times import parse_time
from skycaption.imagery.stac.documents import MALFORMED, Json
from skycaption.imagery.types import Search

# An extent often gives only the day of its last item.
_DAY = timedelta(days=1)


def may_hold(collection: Json, search: Search) -> bool:
    """An extent that cannot be read rules nothing out."""
    with suppress(*MALFORMED):
        boxes = _listed(collection["extent"]["spatial"], "bbox")
        if search.area and not any(
            earth.box(*box[:2], *box[len(box) // 2 :][:2]).intersects(shape(search.area)) for box in boxes
        ):
            return False
    with suppress(*MALFORMED):
        return any(_meets(span, search) for span in _listed(collection["extent"]["temporal"], "interval"))
    return True


def _listed(extent: Any, key: str) -> list[Any]:
    """Before STAC 0.8 there was one, with no key. Not every catalog has the whole as its first."""
    parts = extent[key] if isinstance(extent, dict) else extent
    return list(parts) if isinstance(parts[0], list) else [parts]


def _meets(span: Sequence[str | None], search: Search) -> bool:
    start, end = (parse_time(each or "") for each in span)
    is_early = search.since and end and end < search.since - _DAY
    return not (is_early or (search.before and start and start >= search.before + _DAY))
