"""What `changes` returns. Field names are those of the JSON output."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal, Self, TypeAlias, overload

from skycaption.client.results import cards
from skycaption.client.results.closeups import same_ground, shown_by_both
from skycaption.client.results.notebooks import Gallery, Pictured, Tiles
from skycaption.client.results.zones import Zones
from skycaption.common.v1 import changes_pb2 as pb
from skycaption.common.v1.zones_pb2 import Counted
from skycaption.imagery.types import Geometry, Window

Kind: TypeAlias = Literal["appeared", "vanished", "changed"]

_DATES = ("before", "after")
_SIGHT_COLUMNS = ("source", "box", "time", "shows", "namespace", "item")
_KINDS: dict[int, Kind] = {
    pb.CHANGE_KIND_APPEARED: "appeared",
    pb.CHANGE_KIND_VANISHED: "vanished",
    pb.CHANGE_KIND_CHANGED: "changed",
}


def kind_message(kind: Kind | None) -> pb.ChangeKind.ValueType:
    return pb.ChangeKind.Value(f"CHANGE_KIND_{(kind or 'unspecified').upper()}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Sight:
    """A changed place as one date shows it. `box` and `outline` are in the source's pixels, and `item` is a tile's id.

    `shows` is what is there, such as "bare ground", if nothing was asked for.
    """

    source: str
    box: Window
    time: datetime | None
    shows: str | None
    outline: Geometry
    namespace: str
    item: str

    @classmethod
    def of(cls, message: pb.Sight) -> Self:
        return cls(
            source=message.source,
            box=Window(message.box.x, message.box.y, message.box.width, message.box.height),
            time=message.time.ToDatetime(UTC) if message.HasField("time") else None,
            shows=message.shows or None,
            outline=json.loads(message.outline),
            namespace=message.namespace,
            item=message.item_id,
        )

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        return values | {"box": asdict(self.box), "time": self.time and self.time.isoformat()}


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Pictured):
    """One object or piece of ground that changed. Pictures that were compared pixel for pixel give no footprint."""

    kind: Kind
    match: float
    footprint: Geometry | None
    square_metres: float | None
    before: Sight
    after: Sight

    @classmethod
    def of(cls, message: pb.Change) -> Self:
        return cls(
            kind=_KINDS[message.kind],
            match=message.match,
            footprint=json.loads(message.footprint or "null"),
            square_metres=message.square_metres if message.HasField("square_metres") else None,
            before=Sight.of(message.before),
            after=Sight.of(message.after),
        )

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        values = {name: getattr(self, name) for name in self.__slots__}
        return values | {"before": self.before.to_json(), "after": self.after.to_json()}

    def to_row(self) -> dict[str, Any]:
        """A GIS cannot look inside a column, so each date's fields are columns of their own."""
        row = self.to_json()
        sights = {date: row.pop(date) for date in _DATES}
        return row | {f"{date}_{name}": sight[name] for date, sight in sights.items() for name in _SIGHT_COLUMNS}

    def _item_ids(self) -> list[str]:
        return [self.before.item, self.after.item]

    def _card(self, rank: int, tiles: Tiles) -> str:
        sights, line = (self.before, self.after), f"solid {cards.KIND_COLOURS[self.kind]}"
        pictures = ["", ""]
        if all(each.item in tiles for each in sights):
            squares = same_ground(self.before.outline, self.after.outline)
            views = zip(sights, shown_by_both(squares, [tiles[each.item].window for each in sights]), strict=True)
            pictures = [cards.picture(tiles[each.item], view, [cards.Frame(each.box, line)]) for each, view in views]
        what = f"{self.before.shows} -> {self.after.shows}" if self.before.shows != self.after.shows else self.kind
        days = [f"{each.time:%Y-%m-%d}" for each in sights if each.time]
        words = f"{what}, from {days[0]} to {days[1]}" if len(days) == 2 else what
        return cards.card(rank, pictures, cards.match_figure(self.match), words, self.after.source)


@dataclass(frozen=True, slots=True)
class Flight:
    """The imagery of one day in UTC, and the share of the compared ground that was taken from it."""

    day: date | None
    share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class DateUsed:
    """`flights` are the latest first. `items_compared` of the date's `items` lie on ground that was compared."""

    flights: tuple[Flight, ...]
    items: int
    items_compared: int
    without_place: int
    without_time: int

    @classmethod
    def of(cls, message: pb.DateUsed) -> Self:
        return cls(
            flights=tuple(
                Flight(each.day.ToDatetime().date() if each.HasField("day") else None, each.share)
                for each in message.flights
            ),
            items=message.items,
            items_compared=message.items_compared,
            without_place=message.left_out.without_place,
            without_time=message.left_out.without_time,
        )

    def to_json(self) -> dict[str, Any]:
        flights = [{"day": each.day and each.day.isoformat(), "share": each.share} for each in self.flights]
        return asdict(self) | {"flights": flights}


@dataclass(frozen=True, slots=True, kw_only=True)
class Compared:
    """The ground that both dates show: in `square_metres`, or for pictures with no place in `pixels`."""

    square_metres: float | None
    pixels: int | None
    before: DateUsed
    after: DateUsed
    unlike_colours: float = 0.0
    """How much was left out, in the same unit, as one date is in grey or false colour and the other is not."""

    @classmethod
    def of(cls, message: pb.Compared) -> Self:
        return cls(
            square_metres=message.square_metres if message.HasField("square_metres") else None,
            pixels=message.pixels if message.HasField("pixels") else None,
            before=DateUsed.of(message.before),
            after=DateUsed.of(message.after),
            unlike_colours=message.unlike_colours,
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"before": self.before.to_json(), "after": self.after.to_json()}


@dataclass(frozen=True, slots=True)
class Changes(Gallery, Sequence[Change]):
    """All that changed, best first. `notes` is what a person should be told.

    If it is `by_object`, each change is one object, and they can be counted. Otherwise each is a stretch of ground.
    """

    changes: tuple[Change, ...]
    compared: Compared
    notes: tuple[str, ...]
    by_object: bool = False
    ground: Geometry | None = field(default=None, repr=False)
    """The outline of what was compared, if that was asked for."""

    zones: Zones | None = None
    """The figures for each polygon, if `by` gave any."""

    def counted(self) -> Iterator[Counted]:
        """Each as it counts towards a polygon."""
        for change in self:
            yield Counted(
                footprint=json.dumps(change.footprint) if change.footprint else "",
                square_metres=change.square_metres or 0,
                extended=not self.by_object,
                kind=kind_message(change.kind),
            )

    def _columns(self) -> list[str]:
        return ["kind", "match", "square_metres", *(f"{date}_{name}" for date in _DATES for name in _SIGHT_COLUMNS)]

    def _notes(self) -> list[str]:
        return [f"{len(self):,} found.", *self.notes]

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | Sequence[Change]:
        return self.changes[index]
