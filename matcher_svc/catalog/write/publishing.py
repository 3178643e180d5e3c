"""Plans, publishes and deletes sources."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from matcher_svc.catalog.captions import store_supplied
from matcher_svc.catalog.database import Write
from matcher_svc.catalog.read.reading import find_source
from matcher_svc.catalog.rows import DEFAULT_NAMESPACE, Box, Row, in_chunks, insert_columns, item_id, source_message
from matcher_svc.catalog.schema import items, labels, sources, tiles
from matcher_svc.catalog.write import pruned
from matcher_svc.catalog.write.staging import drop_unused, held_tiles
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.values import Bag

_SOURCE = sa.select(sources).where(sources.c.id == sa.bindparam("id"), sources.c.namespace == sa.bindparam("namespace"))
_TILES_SHOWN = sa.select(items.c.tile).where(items.c.source == sa.bindparam("source"))
_WINDOWS_SHOWN = (
    _TILES_SHOWN.join(tiles).add_columns(*tiles.c["x", "y", "width", "height", "time"]).order_by(items.c.key)
)
_UNSTAGE = sa.update(tiles).where(tiles.c.key.in_(sa.bindparam("keys", expanding=True))).values(staged_at=None)
_KEPT_AS_PRUNED = ("content_hash", "stamp", "settings", "metadata", "captions")
_EMPTY: dict[str, Any] = dict(item_count=0, content_hash="", stamp="", settings="", metadata={}, captions=[])  # noqa: C408
_TOMBSTONE = _EMPTY | {"deleted": True}


def plan(connection: sa.Connection, entry: pb.PlanEntry) -> pb.PlanResult:
    row = _stored(connection, entry.source)
    held = held_tiles(connection, entry.content_hash, map(Box.of, entry.windows))
    result = pb.PlanResult(
        published=source_message(row) if row and not row.deleted else None,
        revision=row.revision if row else 0,
        missing=[window for window in entry.windows if Box.of(window) not in held],
    )
    if row and entry.with_items:
        shown = connection.execute(_WINDOWS_SHOWN, {"source": row.key}).all()
        result.windows.extend(pb.Window(**Box.of(tile)._asdict()) for tile in shown)
        if shown and shown[0].time is not None:
            result.time.FromMicroseconds(shown[0].time)
    return result


def publish(write: Write, publications: Sequence[pb.Publication], bags: Mapping[str, Bag]) -> list[pb.PublishResult]:
    replaced: list[str] = []
    results = [_publish(write, publication, bags, replaced) for publication in publications]
    # Last, as one source of this call may take over the content that another gives up.
    drop_unused(write, replaced)
    return results


def delete(write: Write, references: Sequence[pb.SourceRef], *, keep_as_pruned: bool = False) -> list[pb.Source]:
    deleted = []
    for reference in references:
        if row := find_source(write.connection, reference):
            deleted.append(source_message(row))
            write.connection.execute(sa.delete(items).where(items.c.source == row.key))
            _save(write, reference, row, _TOMBSTONE)
            if keep_as_pruned:
                kept, values = pruned.reference_for(row), {name: getattr(row, name) for name in _KEPT_AS_PRUNED}
                earlier = _stored(write.connection, kept)
                if not earlier or earlier.deleted:
                    _save(write, kept, earlier, _TOMBSTONE | values)
        elif (row := _stored(write.connection, reference)) and row.content_hash:
            _save(write, reference, row, _TOMBSTONE)
    drop_unused(write, (source.version.content_hash for source in deleted))
    return deleted


def _publish(write: Write, wanted: pb.Publication, bags: Mapping[str, Bag], replaced: list[str]) -> pb.PublishResult:
    connection, version = write.connection, wanted.version
    old = _stored(connection, wanted.source)
    boxes = list(dict.fromkeys(map(Box.of, wanted.windows)))
    held = held_tiles(connection, version.content_hash, boxes)
    if len(held) < len(boxes):
        return _conflict(f"{len(boxes) - len(held)} of its tiles are not staged")

    kept: set[int] = set()
    if old and old.content_hash == version.content_hash:
        kept = set(connection.scalars(_TILES_SHOWN, {"source": old.key}))
    added = [box for box in boxes if held[box] not in kept]
    values = _values(wanted, old, bags) | {"item_count": len(kept) + len(added)}
    changed = {name for name, value in values.items() if not old or getattr(old, name) != value}
    # Checked before the revision, so that a retry of a call that did get through is no conflict.
    if old and not changed:
        return pb.PublishResult(outcome=pb.OUTCOME_UNCHANGED, source=source_message(old))
    if wanted.expected_revision != (old.revision if old else 0):
        return _conflict("it was changed by someone else meanwhile")

    new = _save(write, wanted.source, old, values)
    if old and "content_hash" in changed:
        connection.execute(sa.delete(items).where(items.c.source == old.key))
        replaced.append(old.content_hash)
    named = new.namespace, new.id
    ids, keys = [item_id(*named, box) for box in added], [held[box] for box in added]
    insert_columns(connection, items, {"id": ids, "source": [new.key] * len(ids), "tile": keys})
    for chunk in in_chunks(keys):
        connection.execute(_UNSTAGE, {"keys": chunk})
    if "deleted" in changed:
        outcome = pb.OUTCOME_ADDED
    else:
        outcome = pb.OUTCOME_UPDATED if changed - {"stamp", "settings"} else pb.OUTCOME_UNCHANGED
    return pb.PublishResult(outcome=outcome, source=source_message(new))


def _values(wanted: pb.Publication, old: Row | None, bags: Mapping[str, Bag]) -> dict[str, Any]:
    metadata, captions = (old.metadata, old.captions) if old and not old.deleted else ({}, [])
    if wanted.HasField("metadata"):
        metadata = dict(wanted.metadata.entries)
    if wanted.HasField("captions"):
        captions = [store_supplied(text, bags[text]) for text in wanted.captions.texts]
    return {
        "deleted": False,
        "content_hash": wanted.version.content_hash,
        "stamp": wanted.version.stamp,
        "settings": wanted.version.settings,
        "metadata": metadata,
        "captions": captions,
    }


def _save(write: Write, reference: pb.SourceRef, old: Row | None, values: dict[str, Any]) -> Row:
    values = values | {"revision": write.revision}
    if old:
        row = write.connection.execute(
            sa.update(sources).where(sources.c.key == old.key).returning(sources), values
        ).one()
        write.connection.execute(sa.delete(labels).where(labels.c.source == old.key))
    else:
        row = write.connection.execute(sa.insert(sources).returning(sources), values | _identity(reference)).one()
    if entries := [{"source": row.key, "name": name, "value": value} for name, value in row.metadata.items()]:
        write.connection.execute(sa.insert(labels), entries)
    return row


def _stored(connection: sa.Connection, reference: pb.SourceRef) -> Row | None:
    """The source's row, even if it is a tombstone."""
    return connection.execute(_SOURCE, _identity(reference)).one_or_none()


def _identity(reference: pb.SourceRef) -> dict[str, str]:
    return {"id": reference.id, "namespace": reference.namespace or DEFAULT_NAMESPACE}


def _conflict(reason: str) -> pb.PublishResult:
    return pb.PublishResult(outcome=pb.OUTCOME_CONFLICT, reason=reason)
