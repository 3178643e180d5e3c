"""What `find` returns. Field names are those of the JSON output."""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from typing import Any, Self, overload

from skycaption import limits
from skycaption.client.results import cards
from skycaption.client.results.closeups import around
from skycaption.client.results.notebooks import Gallery, Pictured, Tiles
from skycaption.client.results.zones import Zones
from skycaption.common.v1 import archive_pb2, things_pb2, zones_pb2
from skycaption.imagery.types import Geometry, Window


@dataclass(frozen=True, slots=True)
class Searched:
    """The ground of a search for things: how much, each place once, and the days of its imagery."""

    square_metres: float = 0.0
    tiles: int = 0
    days: tuple[date, ...] = ()

    @classmethod
    def of(cls, message: things_pb2.Searched) -> Self:
        return cls(message.square_metres, message.tiles, tuple(map(date.fromisoformat, message.days)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"days": [day.isoformat() for day in self.days]}


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """What the ground really holds, with 95% intervals, going by the checked `squares` of a finder's sample.

    Areas have no `count`, and imagery with no scale no `square_metres`. About `more_squares` would halve the interval.
    """

    count: int | None = None
    low: int | None = None
    high: int | None = None
    squares: int = 0
    more_squares: int = 0
    square_metres: float | None = None
    square_metres_low: float | None = None
    square_metres_high: float | None = None

    @classmethod
    def of(cls, message: things_pb2.Estimate) -> Self | None:
        return cls(**{field.name: value for field, value in message.ListFields()}) if message.squares else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Thing(Pictured):
    """One object, or one stretch of something extended. The point, `box` and `outline` are in the source's pixels.

    `match` is the chance that it is what was asked for. `item` is its tile's id. An object of a first look has no
    `outline`. One that a person marked "yes" is `confirmed`.
    """

    id: str
    source: str
    x: float
    y: float
    box: Window
    match: float
    footprint: Geometry | None
    time: datetime | None
    longitude: float | None
    latitude: float | None
    square_metres: float | None
    approximate: bool
    outline: Geometry | None
    namespace: str
    item: str
    confirmed: bool = False

    @classmethod
    def of(cls, message: things_pb2.Thing) -> Self:
        box, place, placed = message.box, message.place, message.HasField("longitude")
        return cls(
            id=message.id,
            source=message.source,
            x=message.x,
            y=message.y,
            box=Window(box.x, box.y, box.width, box.height),
            match=message.match,
            footprint=json.loads(place.footprint) if place.footprint else None,
            time=place.time.ToDatetime(UTC) if place.HasField("time") else None,
            longitude=message.longitude if placed else None,
            latitude=message.latitude if placed else None,
            square_metres=message.square_metres if message.HasField("square_metres") else None,
            approximate=place.approximate,
            outline=json.loads(message.outline) if message.outline else None,
            namespace=message.namespace,
            item=message.item_id,
            confirmed=message.confirmed,
        )

    def message(self) -> things_pb2.Thing:
        """What `of` takes."""
        same = ("id", "source", "x", "y", "match", "longitude", "latitude", "square_metres", "namespace", "confirmed")
        message = things_pb2.Thing(**{name: getattr(self, name) for name in same}, item_id=self.item)
        message.box.CopyFrom(archive_pb2.Window(**asdict(self.box)))
        message.outline = json.dumps(self.outline) if self.outline else ""
        message.place.footprint = json.dumps(self.footprint) if self.footprint else ""
        message.place.approximate = self.approximate
        if self.time:
            message.place.time.FromDatetime(self.time)
        return message

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        values = {name: getattr(self, name) for name in self.__slots__}
        return values | {"box": asdict(self.box), "time": self.time and self.time.isoformat()}

    def _item_ids(self) -> list[str]:
        return [self.item]

    def _card(self, rank: int, tiles: Tiles) -> str:
        tile, view = tiles.get(self.item), around(self.box)
        picture = cards.picture(tile, view.moved_into(tile.window) if tile else view, [cards.Frame(self.box)])
        size = f"{self.square_metres:,.0f} sq m" if self.outline and self.square_metres else ""
        return cards.card(rank, [picture], cards.match_figure(self.match), size, self.source)


class Things(Gallery, Sequence[Thing]):
    """All that was found, best first. They lie in a temporary file, so any number of them fit in memory.

    `doubtful` counts those that fell a little short of `min_match`, and `known` those that an earlier layer had.
    `extended` says that they are areas, which cover `square_metres`. `partial` names sources that are only partly
    indexed. `notes` is what a person should be told, such as that the imagery is too coarse. There is an `estimate`
    once a finder's sample is checked. It is of all the things, whatever `min_match` and `known` leave out.
    `ground` is the outline of what was searched, and `zones` has each polygon's figures, if those were asked for.
    """

    def __init__(self, min_match: float) -> None:
        self.min_match = min_match
        self.doubtful = self.known = self.without_place = self.without_time = 0
        self.square_metres = 0.0
        self.extended = self.taught_again = False
        self.searched = Searched()
        self.estimate: Estimate | None = None
        self.partial: tuple[str, ...] = ()
        self.notes: list[str] = []
        self.ground: Geometry | None = None
        self.zones: Zones | None = None
        self._count = 0
        self._file = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        weakref.finalize(self, self._file.close)
        self._file.execute("PRAGMA journal_mode = OFF")
        self._file.execute("CREATE TABLE things (miss, id, message, PRIMARY KEY (miss, id)) WITHOUT ROWID")
        self._file.execute("CREATE TABLE doubtful (message)")

    def sort_out(
        self, found: Iterable[things_pb2.Thing], is_known: Callable[[things_pb2.Thing], bool] | None = None
    ) -> None:
        """Keeps those that are likely enough and new, and counts the others."""

        def kept() -> Iterator[things_pb2.Thing]:
            for thing in found:
                likely = thing.match >= self.min_match
                if is_known and is_known(thing):
                    self.known += likely
                    continue
                if not likely and thing.match >= limits.DEFAULT_DOUBTFUL:
                    self.doubtful += 1
                    self._file.execute("INSERT INTO doubtful VALUES (?)", [thing.SerializeToString()])
                if likely:
                    self.square_metres += thing.square_metres
                    yield thing

        self.add(kept())

    def add(self, messages: Iterable[things_pb2.Thing]) -> None:
        rows = ((-each.match, each.id, each.SerializeToString()) for each in messages)
        self._count += self._file.executemany("INSERT OR IGNORE INTO things VALUES (?, ?, ?)", rows).rowcount

    def counted(self) -> Iterator[zones_pb2.Counted]:
        """Each as it counts towards a polygon, and then the doubtful ones."""
        for query in ("SELECT message, 0 FROM things ORDER BY miss, id", "SELECT message, 1 FROM doubtful"):
            for message, doubtful in self._file.execute(query):
                thing = things_pb2.Thing.FromString(message)
                yield zones_pb2.Counted(
                    footprint=thing.place.footprint,
                    square_metres=thing.square_metres,
                    extended=self.extended,
                    doubtful=bool(doubtful),
                )

    def _columns(self) -> list[str]:
        return [name for name in Thing.__slots__ if name != "footprint"]

    def _notes(self) -> list[str]:
        doubtful = f", and {self.doubtful:,} doubtful" if self.doubtful else ""
        return [f"{len(self):,} found{doubtful}.", *self.notes]

    def __len__(self) -> int:
        return self._count

    def messages(self) -> Iterator[things_pb2.Thing]:
        for (message,) in self._file.execute("SELECT message FROM things ORDER BY miss, id"):
            yield things_pb2.Thing.FromString(message)

    def __iter__(self) -> Iterator[Thing]:
        return map(Thing.of, self.messages())

    @overload
    def __getitem__(self, index: int) -> Thing: ...
    @overload
    def __getitem__(self, index: slice) -> list[Thing]: ...
    def __getitem__(self, index: int | slice) -> Thing | list[Thing]:
        positions = range(self._count)[index]
        if isinstance(positions, int):
            return self[positions : positions + 1][0]
        first, last = min(positions, default=0), max(positions, default=-1)
        query = "SELECT message FROM things ORDER BY miss, id LIMIT ? OFFSET ?"
        rows = self._file.execute(query, (last + 1 - first, first)).fetchall()
        return [Thing.of(things_pb2.Thing.FromString(rows[position - first][0])) for position in positions]
