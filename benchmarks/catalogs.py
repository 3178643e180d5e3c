"""Writes synthetic items straight into a catalog, as captioning 100,000 pictures would take hours."""

import functools
from contextlib import closing
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.archives import ModelledArchives
from matcher_svc.catalog import schema, staging
from matcher_svc.catalog.captions import store_generated
from matcher_svc.catalog.cells import store_cells
from matcher_svc.index import Entry
from matcher_svc.opening import open_catalog
from matcher_svc.settings import MatcherSettings
from skycaption.captions import CaptionKind
from skycaption.rpc.pages import chunks
from skycaption.values import Cells, GeneratedCaption


def write_archive(folder: Path, archives: ModelledArchives, count: int) -> Path:
    """An archive of that many whole pictures, unless the folder has one already."""
    if folder.exists():
        return folder
    made, draft = archives.archive(count), folder.with_suffix(".draft")
    with closing(open_catalog(MatcherSettings.load(archive=draft))) as database, database.write() as write:
        staging.store_words(write, made.words)
        source = functools.partial(
            dict, namespace="default", revision=write.revision, deleted=False, item_count=1, stamp="", settings=""
        )
        tile = functools.partial(dict, x=0, y=0, width=224, height=224, whole=True, approximate=False)
        for entries in chunks(made.entries, 2000):
            rows = {
                schema.sources: [
                    source(key=e.key, id=f"{e.key}.jpg", content_hash=e.id.hex(), metadata={}, captions=[])
                    for e in entries
                ],
                schema.tiles: [
                    tile(
                        key=e.key,
                        content_hash=e.id.hex(),
                        captions=[store_generated(_summary(e), e.generated[0])],
                        vector=e.vector.tobytes(),
                    )
                    for e in entries
                ],
                schema.cells: [{"tile": e.key, **store_cells(_cells(e))} for e in entries],
                schema.items: [{"key": e.key, "id": e.id, "source": e.key, "tile": e.key} for e in entries],
            }
            for table, values in rows.items():
                write.connection.execute(sa.insert(table), values)
    return draft.rename(folder)


def _summary(entry: Entry) -> GeneratedCaption:
    return GeneratedCaption(" ".join(entry.generated[0].words), kind=CaptionKind.SUMMARY)


def _cells(entry: Entry) -> Cells:
    """The key cells, repeated to fill a tile."""
    return Cells(np.resize(entry.cells, (14, 14, entry.cells.shape[1])), tuple(range(len(entry.cells))))
