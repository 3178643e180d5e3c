"""How values are kept in the catalog's rows."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.schema import items, sources, tiles
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.values import Bag

T = TypeVar("T")
Row: TypeAlias = sa.Row[*tuple[Any, ...]]
StoredCaption: TypeAlias = dict[str, Any]
"""`text`, `words`, `weights` and, if known, `confidence`."""

DEFAULT_NAMESPACE = "default"
IMAGE_FLOAT = np.dtype("<f2")
# Well under every database's limit on the values of one statement.
_VALUES_AT_ONCE = 2000

ITEM_COLUMNS = (
    *items.c["key", "id"],
    items.c.source.label("source_key"),
    sources.c.id.label("source"),
    sources.c.captions.label("supplied"),
    *sources.c["namespace", "metadata", "revision", "item_count"],
    *tiles.c["x", "y", "width", "height", "whole", "time", "approximate", "footprint", "captions"],
)


class Box(NamedTuple):
    """A window that can be a dictionary's key."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, window: pb.Window | Row) -> "Box":
        return cls(window.x, window.y, window.width, window.height)


def item_id(namespace: str, source: str, box: Box) -> bytes:
    return hashlib.sha256(json.dumps([namespace, source, *box]).encode()).digest()[:16]


def store_caption(text: str, bag: Bag, confidence: float | None = None, *, detail: bool = False) -> StoredCaption:
    stored: StoredCaption = {"text": text, "words": list(bag.words), "weights": bag.weights.tolist()}
    if detail:
        stored["detail"] = True
    return stored if confidence is None else stored | {"confidence": confidence}


def averaged_in(captions: list[StoredCaption]) -> list[StoredCaption]:
    return [caption for caption in captions if "detail" not in caption]


def details_in(captions: list[StoredCaption]) -> list[StoredCaption]:
    return [caption for caption in captions if "detail" in caption]


def bag_of(caption: StoredCaption) -> Bag:
    return Bag(tuple(caption["words"]), np.array(caption["weights"]))


def vector_of(data: bytes) -> NDArray[np.float16]:
    return np.frombuffer(data, dtype=IMAGE_FLOAT)


def source_message(row: Row) -> pb.Source:
    return pb.Source(
        id=row.id,
        namespace=row.namespace,
        metadata=row.metadata,
        captions=[caption["text"] for caption in row.captions],
        items=row.item_count,
        revision=row.revision,
        version=pb.SourceVersion(content_hash=row.content_hash, stamp=row.stamp, settings=row.settings),
    )


def fill_item(item: pb.Item, row: Row) -> pb.Item:
    """From a row of `ITEM_COLUMNS`. A caption that the captioner gave twice, to weigh it more, is listed once."""
    item.id, item.source, item.namespace, item.whole = row.id.hex(), row.source, row.namespace, row.whole
    window, add = item.window, item.captions.add
    window.x, window.y, window.width, window.height = row.x, row.y, row.width, row.height
    if row.footprint:
        item.place.footprint, item.place.approximate = row.footprint, row.approximate
    if row.time is not None:
        item.place.time.FromMicroseconds(row.time)
    if row.metadata:
        item.metadata.update(row.metadata)
    for caption in row.supplied:
        add(text=caption["text"], supplied=True)
    listed: dict[str, pb.Caption] = {}
    for caption in row.captions:
        if (text := caption["text"]) in listed:
            listed[text].repeats += 1
        else:
            listed[text] = add(text=text, confidence=caption.get("confidence"), detail="detail" in caption)
    return item


def in_chunks(values: Iterable[T]) -> Iterator[Sequence[T]]:
    listed = list(values)
    return (listed[start : start + _VALUES_AT_ONCE] for start in range(0, len(listed), _VALUES_AT_ONCE))
