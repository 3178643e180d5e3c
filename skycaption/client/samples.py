"""The squares that a person checks, so that `find` can estimate the true count."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from skycaption import limits
from skycaption.client.queries import Filter
from skycaption.client.results.things import Thing, Things
from skycaption.common.v1 import archive_pb2, things_pb2
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Geometry, Window
from skycaption.layers.marks import Mark
from skycaption.rpc.found import in_columns

_SECONDS = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class Square:
    """A `box` of a source that was drawn at random, and the `things` found in it. An area's footprint is cut to it.

    Squares count in the order of their `number`. The objects `beside` it reach in, but belong to another square.
    The `doubtful` ones in it are not listed, and may be the missed ones.
    """

    number: int
    source: str
    box: Window
    footprint: Geometry | None
    time: datetime | None
    namespace: str
    item: str
    things: tuple[Thing, ...]
    beside: tuple[Thing, ...]
    doubtful: tuple[Thing, ...] = ()

    def checked(self) -> Mark:
        """The mark which says that every such thing whose middle is in here has a "yes"."""
        at = self.box
        return Mark(False, self.source, at.x + at.width / 2, at.y + at.height / 2, None, at.width, at.height, True)

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        values |= {name: [each.to_json() for each in values[name]] for name in ("things", "beside", "doubtful")}
        return values | {"box": asdict(self.box), "time": self.time and self.time.isoformat()}


def require_fit(count: int) -> None:
    if not 0 <= count <= limits.SQUARES:
        raise InvalidInputError(f"sample is {count:,}, and must be from 0 to {limits.SQUARES}.")


def draw(
    stub: GatewayServiceStub, finder: things_pb2.Finder, filter: Filter, count: int, things: Things
) -> tuple[list[things_pb2.Sample], tuple[Square, ...]]:
    """The new draw, if one was needed, and the squares to check. `things` are the finder's, the doubtful ones too."""
    found, positions = in_columns(things.messages())
    request = pb.DrawSampleRequest(finder=finder, filter=filter.message(), squares=count, found=found)
    reply = stub.DrawSample(request, timeout=_SECONDS)
    wanted = {positions[at] for each in reply.squares for at in each.things}
    listed, near = dict[int, Thing](), [list[Thing]() for _ in reply.squares]
    by_source = defaultdict[str, list[tuple[archive_pb2.Window, list[Thing]]]](list)
    for each, own in zip(reply.squares, near, strict=True):
        by_source[each.square.source].append((each.square.window, own))
    for position, thing in enumerate(things.messages()):
        if position in wanted:
            listed[position] = Thing.of(thing)
        for window, own in () if thing.extended else by_source[thing.source]:
            if thing.match >= limits.DEFAULT_MATCH and _overlap(window, thing.box):
                own.append(Thing.of(thing))
    squares = (
        _square(each, [listed[positions[at]] for at in each.things], own)
        for each, own in zip(reply.squares, near, strict=True)
    )
    return [reply.sample] * reply.HasField("sample"), tuple(squares)


def _overlap(one: archive_pb2.Window, other: archive_pb2.Window) -> bool:
    return -other.width < other.x - one.x < one.width and -other.height < other.y - one.y < one.height


def _square(listed: things_pb2.ListedSquare, things: list[Thing], near: list[Thing]) -> Square:
    square, at = listed.square, listed.square.window
    if listed.pieces:
        things = [replace(each, footprint=json.loads(piece)) for each, piece in zip(things, listed.pieces, strict=True)]
    return Square(
        number=listed.number,
        source=square.source,
        box=Window(at.x, at.y, at.width, at.height),
        footprint=json.loads(square.place.footprint or "null"),
        time=square.place.time.ToDatetime(UTC) if square.place.HasField("time") else None,
        namespace=square.namespace,
        item=square.item_id,
        things=tuple(sorted((each for each in things if each.match >= limits.DEFAULT_MATCH), key=lambda t: (t.y, t.x))),
        beside=tuple(each for each in near if each not in things),
        doubtful=tuple(each for each in things if each.match < limits.DEFAULT_MATCH),
    )
