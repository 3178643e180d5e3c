"""The part of the index that passes a filter."""

from dataclasses import dataclass

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.filters import names_sources, source_keys
from matcher_svc.catalog.read import changes
from matcher_svc.index import Index, Scope, outline_of
from matcher_svc.live import LiveIndex
from skycaption.common.v1.search_pb2 import Filter, LeftOut


@dataclass(frozen=True, slots=True)
class Filtered:
    """`index` never changes. It is right for every source that was last written at `revision` or before."""

    index: Index
    left_out: LeftOut
    revision: int


def filtered(wanted: Filter, database: Database, live: LiveIndex) -> Filtered:
    """The catalog says which sources pass. Places and times are tested in memory."""
    sources = read_at = None
    if names_sources(wanted):
        with database.read() as connection:
            sources, read_at = source_keys(connection, wanted, live.shard), changes.head(connection).revision
    since, before = (
        getattr(wanted, end).ToMicroseconds() if wanted.HasField(end) else None for end in ("since", "before")
    )
    index, untested = live.current().narrowed(Scope(sources, since, before, tuple(map(outline_of, wanted.areas))))
    revision = index.revision if read_at is None else min(index.revision, read_at)
    return Filtered(index, LeftOut(**untested._asdict()), revision)
