"""The squares that a person checks, so that `find` can estimate the true count."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from skycaption import limits
from skycaption.client.queries import Filter
from skycaption.client.things import Thing, Things
from skycaption.common.v1 import things_pb2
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

    Squares count in the order of their `number`.
    """

    number: int
    source: str
    box: Window
    footprint: Geometry | None
    time: datetime | None
    namespace: str
    item: str
    things: tuple[Thing, ...]

    def checked(self) -> Mark:
        """The mark which says that every such thing whose middle is in here has a "yes"."""
        at = self.box
        return Mark(False, self.source, at.x + at.width / 2, at.y + at.height / 2, None, at.width, at.height, True)

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        things = [each.to_json() for each in self.things]
        return values | {"box": asdict(self.box), "time": self.time and self.time.isoformat(), "things": things}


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
    listed = {position: Thing.of(each) for position, each in enumerate(things.messages()) if position in wanted}
    squares = (_square(each, [listed[positions[at]] for at in each.things]) for each in reply.squares)
    return [reply.sample] * reply.HasField("sample"), tuple(squares)


def _square(listed: things_pb2.ListedSquare, things: list[Thing]) -> Square:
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
    )
