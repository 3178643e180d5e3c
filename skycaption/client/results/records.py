"""What the client returns. Field names are those of the JSON output."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias, overload

from skycaption.captions import CaptionKind
from skycaption.client.results import cards
from skycaption.client.results.notebooks import Feature, Gallery, Pictured, Tiles
from skycaption.common.v1 import archive_pb2, search_pb2
from skycaption.imagery.outlines import locate
from skycaption.imagery.types import Geometry, Window

MatchedBy: TypeAlias = Literal["words", "appearance", "nothing close"]

UNSURE_BELOW = 0.5
# Of the tile's longer side, as on the web page.
_RING = 1 / 12
_MATCHED_BY: dict[int, MatchedBy] = {
    search_pb2.MATCHED_BY_WORDS: "words",
    search_pb2.MATCHED_BY_APPEARANCE: "appearance",
    search_pb2.MATCHED_BY_NOTHING_CLOSE: "nothing close",
}


@dataclass(frozen=True, slots=True)
class Caption:
    """Only a generated caption has a `kind`, and a `weight`: how much its words count beside the others'.

    `confidence` is the chance that it is right, if the model can tell.
    """

    text: str
    supplied: bool = False
    confidence: float | None = None
    kind: CaptionKind | None = None
    weight: float | None = None

    @classmethod
    def of(cls, message: archive_pb2.Caption) -> Self:
        confidence = message.confidence if message.HasField("confidence") else None
        if not message.kind:
            return cls(message.text, message.supplied, confidence)
        return cls(message.text, message.supplied, confidence, CaptionKind.of(message.kind), message.weight)

    @property
    def unsure(self) -> bool:
        return self.confidence is not None and self.confidence < UNSURE_BELOW


@dataclass(frozen=True, slots=True)
class Source:
    """A file, URL or upload. `id` is its path, its URL or the id that the caller gave it."""

    id: str
    namespace: str
    items: int
    metadata: Mapping[str, str]
    captions: tuple[str, ...]

    @classmethod
    def of(cls, message: archive_pb2.Source) -> Self:
        metadata = dict(sorted(message.metadata.items()))
        return cls(message.id, message.namespace, message.items, metadata, tuple(message.captions))


@dataclass(frozen=True, slots=True, kw_only=True)
class Item(Feature):
    """A whole small image or one tile. `caption` is the one to show, and `captions` are all of them."""

    id: str
    source: str
    caption: str
    confidence: float | None
    unsure: bool
    namespace: str
    window: Window
    whole: bool
    footprint: Geometry | None
    approximate: bool
    time: datetime | None
    metadata: Mapping[str, str]
    captions: tuple[Caption, ...]
    vector: tuple[float, ...] | None = field(default=None, repr=False)
    preview: bytes | None = field(default=None, repr=False)

    @staticmethod
    def of(message: archive_pb2.Item) -> "Item":
        return Item(**_item_fields(message, message.captions[0]))

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`, without the preview."""
        names = (each.name for each in fields(self) if each.name != "preview")
        return {name: _plain(getattr(self, name)) for name in names if name != "vector" or self.vector}


@dataclass(frozen=True, slots=True)
class Flow:
    """A share of the query's weight that moves from one of its words to a close word of the caption."""

    query_word: str
    caption_word: str
    share: float


@dataclass(frozen=True, slots=True)
class Spot:
    """A place where the query matched, in the source's own pixels, and the chance that what was asked for is there.

    It has a longitude and a latitude if its hit's footprint is an area, and they are as exact as that is.
    """

    x: float
    y: float
    match: float
    longitude: float | None = None
    latitude: float | None = None

    @classmethod
    def of(cls, message: search_pb2.Spot, window: Window, footprint: Geometry | None) -> Self:
        return cls(message.x, message.y, message.match, *locate(footprint, window, message.x, message.y) or ())


@dataclass(frozen=True, slots=True)
class Move:
    """What one example, or one thing to avoid, added to a hit's score. `name` is its words, its path or its id."""

    name: str
    avoided: bool
    by: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(Item, Pictured):
    """An item that matched. `caption` is the one that best explains why. A higher `score` is better.

    `match` is the chance that it shows what was asked for, or None where that cannot be known.
    """

    score: float
    cosine: float | None
    wmd: float | None
    matched_by: MatchedBy
    flows: tuple[Flow, ...]
    match: float | None
    spots: tuple[Spot, ...]
    moved_by: tuple[Move, ...] = ()

    @classmethod
    def of_hit(cls, message: search_pb2.Hit, names: Mapping[int, Sequence[str]] | None = None) -> Self:
        """`names` has what to call the parts of the search, by their role."""
        item = _item_fields(message.item, message.caption)
        return cls(
            **item,
            score=message.score,
            cosine=message.cosine if message.HasField("cosine") else None,
            wmd=message.wmd if message.HasField("wmd") else None,
            matched_by=_MATCHED_BY[message.matched_by],
            flows=tuple(Flow(flow.query_word, flow.caption_word, flow.share) for flow in message.flows),
            match=message.match if message.HasField("match") else None,
            spots=tuple(Spot.of(spot, item["window"], item["footprint"]) for spot in message.spots),
            moved_by=tuple(
                Move(names[move.role][move.position], move.role != search_pb2.ROLE_EXAMPLE, move.by)
                for move in message.moved_by
                if names
            ),
        )

    def _item_ids(self) -> list[str]:
        return [self.id]

    def _card(self, rank: int, tiles: Tiles) -> str:
        reach = round(_RING * max(self.window.width, self.window.height))
        line = "dashed white" if self.matched_by == "nothing close" else f"solid {cards.YELLOW}"
        boxes = (Window(round(spot.x) - reach, round(spot.y) - reach, 2 * reach, 2 * reach) for spot in self.spots)
        picture = cards.picture(tiles.get(self.id), self.window, (cards.Frame(box, line, True) for box in boxes))
        figure = f"score {self.score:.3f}" if self.match is None else cards.match_figure(self.match)
        return cards.card(rank, [picture], figure, self.caption, self.source)


@dataclass(frozen=True, slots=True)
class Hits(Gallery, Sequence[Hit]):
    """A page of hits, best first. The counts are of items that a filter left out because it could not test them."""

    hits: tuple[Hit, ...]
    next_page_token: str | None = None
    example_captions: tuple[Caption, ...] = ()
    without_place: int = 0
    without_time: int = 0
    missing_shards: tuple[int, ...] = ()
    """The shards that were down. Empty unless partial results were allowed."""

    notes: tuple[str, ...] = ()
    """What a person should be told, such as how the text was read."""

    @property
    def nothing_close(self) -> bool:
        """Whether every hit is weak. With examples, or in `visual` mode, a good one may come after a weak one."""
        return bool(self.hits) and all(hit.matched_by == "nothing close" for hit in self.hits)

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Hit, ...]: ...
    def __getitem__(self, index: int | slice) -> Hit | tuple[Hit, ...]:
        return self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def _notes(self) -> list[str]:
        if not self.hits:
            return ["No hits."]
        return [*self.notes, *["Nothing matches well; these are the nearest."] * self.nothing_close]

    def _columns(self) -> list[str]:
        return [each.name for each in fields(Hit) if each.name not in ("footprint", "vector", "preview")]


@dataclass(frozen=True, slots=True)
class Status:
    """`staged` counts tiles that an interrupted run has captioned and not yet published."""

    sources: int
    items: int
    items_with_place: int
    items_with_time: int
    staged: int
    revision: int
    model: str
    fingerprint: str

    @classmethod
    def of(cls, message: archive_pb2.Status) -> Self:
        return cls(**{name: getattr(message, name) for name in cls.__slots__})


def _item_fields(item: archive_pb2.Item, shown: archive_pb2.Caption) -> dict[str, Any]:
    window, place, caption = item.window, item.place, Caption.of(shown)
    return {
        "id": item.id,
        "source": item.source,
        "caption": caption.text,
        "confidence": caption.confidence,
        "unsure": caption.unsure,
        "namespace": item.namespace,
        "window": Window(window.x, window.y, window.width, window.height),
        "whole": item.whole,
        "footprint": json.loads(place.footprint) if place.footprint else None,
        "approximate": place.approximate,
        "time": place.time.ToDatetime(UTC) if place.HasField("time") else None,
        "metadata": dict(sorted(item.metadata.items())),
        "captions": tuple(map(Caption.of, item.captions)),
        "vector": tuple(item.vector) or None,
        "preview": item.preview or None,
    }


def _plain(value: object) -> object:
    if isinstance(value, Window | Caption | Flow | Spot | Move):
        return asdict(value)
    if isinstance(value, tuple):
        return [each if isinstance(each, float) else _plain(each) for each in value]
    return value.isoformat() if isinstance(value, datetime) else value
