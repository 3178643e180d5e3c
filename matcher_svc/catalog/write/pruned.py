"""What a user gave a source that was pruned. It waits as a tombstone, in case the content turns up elsewhere."""

import sqlalchemy as sa

from matcher_svc.catalog.filters import Conditions
from matcher_svc.catalog.rows import Row, source_message
from matcher_svc.catalog.schema import sources
from skycaption import limits
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.common.v1.search_pb2 import Filter

# Rows are at most about 200 kB, and seldom 1 kB.
_PAGE = 100
_HASH_DIGITS = 16


def reference_for(row: Row) -> pb.SourceRef:
    """Below the source's own id, so that a filter for that finds it, and a new file at that path leaves it alone."""
    path = row.id.encode()[: limits.ID_BYTES - _HASH_DIGITS - 1].decode(errors="ignore")
    return pb.SourceRef(id=f"{path}/{row.content_hash[:_HASH_DIGITS]}", namespace=row.namespace)


def list_pruned(connection: sa.Connection, wanted: Filter, size: int, after: int) -> tuple[list[pb.Source], int]:
    """A page, and the position to go on from, which is 0 at the end."""
    size = min(size, _PAGE)
    conditions = (sources.c.deleted, sources.c.content_hash != "", sources.c.key > after, *Conditions(wanted).source)
    rows = connection.execute(sa.select(sources).where(*conditions).order_by(sources.c.key).limit(size)).all()
    page = list(map(source_message, rows))
    for source in page:
        source.pruned = True
    return page, rows[-1].key if len(rows) == size else 0
