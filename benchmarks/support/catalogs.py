"""Writes synthetic items straight into a catalog, as captioning 100,000 pictures would take hours."""

import functools
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.support.archives import ITEMS_A_SOURCE, ModelledArchives
from benchmarks.support.survey import Survey
from matcher_svc.catalog import schema
from matcher_svc.catalog.captions import store_generated
from matcher_svc.catalog.cells import store_cells
from matcher_svc.catalog.write import staging
from matcher_svc.index import Entry
from matcher_svc.opening import open_catalog
from matcher_svc.settings import MatcherSettings
from skycaption.captions import CaptionKind
from skycaption.rpc.pages import chunks
from skycaption.values import Cells, GeneratedCaption

# With all 196 cells, a million tiles would take 32 GB. Only hits' cells are read, so every search is a little quicker.
_SURVEY_CELLS_A_SIDE = 4


def write_archive(folder: Path, archives: ModelledArchives, count: int, survey: Survey | None = None) -> Path:
    """An archive of that many whole pictures, or of a survey's tiles, unless the folder has one already."""
    if folder.exists():
        return folder
    made, draft = archives.archive(count), folder.with_suffix(".draft")
    a_source, side = (ITEMS_A_SOURCE, _SURVEY_CELLS_A_SIDE) if survey else (1, 14)
    with closing(open_catalog(MatcherSettings.load(archive=draft))) as database, database.write() as write:
        staging.store_words(write, made.words)
        source = functools.partial(
            dict, namespace="default", revision=write.revision, deleted=False, stamp="", settings="", metadata={}
        )
        tile = functools.partial(dict, width=224, height=224, whole=not survey, approximate=False)
        for entries in chunks(made.entries, 2000):
            owners = [(e.key - 1) // a_source + 1 for e in entries]
            rows = {
                schema.sources: [
                    source(key=key, id=f"{key}.jpg", content_hash=f"{key:032x}", item_count=items, captions=[])
                    for key, items in Counter(owners).items()
                ],
                schema.tiles: [
                    tile(
                        key=e.key,
                        content_hash=f"{owner:032x}",
                        captions=[store_generated(_summary(e), e.generated[0])],
                        vector=e.vector.tobytes(),
                        **(survey.columns(e.key - 1) if survey else {"x": 0, "y": 0}),
                    )
                    for e, owner in zip(entries, owners, strict=True)
                ],
                schema.cells: [{"tile": e.key, **store_cells(_cells(e, side))} for e in entries],
                schema.items: [
                    {"key": e.key, "id": e.id, "source": owner, "tile": e.key}
                    for e, owner in zip(entries, owners, strict=True)
                ],
            }
            for table, values in rows.items():
                write.connection.execute(sa.insert(table), values)
    return draft.rename(folder)


def _summary(entry: Entry) -> GeneratedCaption:
    return GeneratedCaption(" ".join(entry.generated[0].words), kind=CaptionKind.SUMMARY)


def _cells(entry: Entry, side: int) -> Cells:
    """The key cells, repeated to fill a tile."""
    return Cells(np.resize(entry.cells, (side, side, entry.cells.shape[1])), tuple(range(len(entry.cells))))
