"""Things in columns, so that a million fit in one call."""

import math
from collections import defaultdict
from collections.abc import Iterable

from skycaption.common.v1.things_pb2 import Found, Thing


def in_columns(things: Iterable[Thing]) -> tuple[list[Found], list[int]]:
    """With the position that each had among the things."""
    found, positions = dict[tuple[str, str], Found](), defaultdict[tuple[str, str], list[int]](list)
    for position, thing in enumerate(things):
        name, is_placed = (thing.source, thing.namespace), thing.HasField("longitude")
        own = found.setdefault(name, Found(source=thing.source, namespace=thing.namespace))
        own.x.append(thing.x)
        own.y.append(thing.y)
        own.match.append(thing.match)
        own.square_metres.append(thing.square_metres)
        own.longitude.append(thing.longitude if is_placed else math.nan)
        own.latitude.append(thing.latitude if is_placed else math.nan)
        own.footprints.extend([thing.place.footprint] * thing.extended)
        positions[name].append(position)
    return list(found.values()), [position for own in positions.values() for position in own]
