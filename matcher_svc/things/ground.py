"""The ground of one search for things: each picture once, each place at one date, and none that is too coarse."""

import datetime
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.catalog.rows import Row
from matcher_svc.grid.coverage import Coverage
from matcher_svc.grid.extents import Extents
from matcher_svc.grid.groups import Group, groups_of
from matcher_svc.things.blocks import Blocks
from skycaption.imagery.colouring import Colouring
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.runtime.recent import Recent

LEAST_PIXELS = 8
"""The detector finds nothing shorter."""

_EPOCH = datetime.date(1970, 1, 1)


class Ground:
    def __init__(self, sought: pb.Sought, database: Database) -> None:
        self._query, self._database = sought.query, database
        scores = dict(zip(sought.items.keys, sought.items.scores, strict=True))
        rows = places.extents(database, scores)
        tiles = Extents.of(rows, [scores[row[0]] for row in rows])
        self.sources = places.sources_by_key(database, np.unique(tiles.sources).tolist())
        originals = {row.content_hash: key for key, row in sorted(self.sources.items(), reverse=True)}
        self._listed = tiles = tiles[np.isin(tiles.sources, list(originals.values()))]
        size = sought.query.size
        self._fine = tiles[tiles.pixel_metres * LEAST_PIXELS <= (size.most_metres or np.inf)]
        self.coverage = Coverage(self._fine, database, all_dates=sought.all_dates)
        self.tiles = self._fine[self.coverage.current()]

    @cached_property
    def groups(self) -> list[Group]:
        return groups_of(self.tiles[self.tiles.scores >= self._query.least_tile_score])

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.tiles, self._query, self._database)

    def superseded(self, keys: list[int]) -> Any:
        return self.coverage.superseded(np.searchsorted(self._fine.keys, keys))

    def days(self) -> list[str]:
        days = np.unique(self.tiles.days[np.isfinite(self.tiles.days)]).tolist()
        return [(_EPOCH + datetime.timedelta(day)).isoformat() for day in days]

    def partial(self) -> list[str]:
        """An upload has no stamp either, and nor has a source that was made from another archive's previews."""
        unstamped = (row for row in self._searched if not row.stamp and row.settings)
        return sorted(row.id for row in unstamped if "previews_of" not in json.loads(row.settings))

    def notes(self) -> Iterator[str]:
        metres, pixels = self._query.size.metres, self._listed.pixel_metres
        if metres and (coarse := pixels[pixels * LEAST_PIXELS > metres]).size:
            which = "The imagery is" if len(coarse) == len(pixels) else f"{len(coarse):,} of {len(pixels):,} tiles are"
            left_out = len(self._listed) - len(self._fine)
            outcome = f"{left_out:,} of the tiles were not searched" if left_out else "Only large ones are found there"
            yield (
                f"{which} too coarse to count this, which is about {metres:.3g} m long: pixels are "
                f"{coarse.min():.2g} m or more, and it needs {metres / LEAST_PIXELS:.2g} m or finer. {outcome}."
            )
        colourings = Counter(Colouring.stored(row.settings) for row in self._searched)
        for colouring, count in colourings.items():
            if colouring not in (None, Colouring.NATURAL):
                yield (
                    f"{count:,} of the sources {'is' if count == 1 else 'are'} {colouring}, where things that are "
                    "known by their colour are often missed. Mark a few there with 'teach'."
                )

    @property
    def _searched(self) -> list[Row]:
        return [self.sources[key] for key in np.unique(self.tiles.sources).tolist()]


class Grounds:
    """Keeps the latest few, as each page of a search needs the same one."""

    def __init__(self) -> None:
        self._recent = Recent[Ground](2)

    def of(self, sought: pb.Sought, database: Database, *, fresh: bool = False) -> Ground:
        facts = pb.Sought(items=sought.items, all_dates=sought.all_dates)
        facts.query.size.CopyFrom(sought.query.size)
        facts.query.least_tile_score, facts.query.extended = sought.query.least_tile_score, sought.query.extended
        digest, make = hashlib.sha256(facts.SerializeToString()).digest(), partial(Ground, facts, database)
        return self._recent.put(digest, make()) if fresh else self._recent.get(digest, make)
