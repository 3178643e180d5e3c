"""The ground of one search for things: each picture once, each place at one date, and none that is too coarse."""

import datetime
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.catalog.rows import Row
from matcher_svc.grid.coverage import Coverage
from matcher_svc.grid.extents import Extents
from matcher_svc.grid.groups import Group, groups_of
from matcher_svc.grid.outlines import ground_text
from matcher_svc.plans import Plan, Plans
from matcher_svc.things.blocks import Blocks
from matcher_svc.things.placing import areas_of
from matcher_svc.things.shortlist import joined
from skycaption.errors import NotFoundError
from skycaption.imagery.colouring import Colouring
from skycaption.matcher.v1 import matcher_pb2 as pb

LEAST_PIXELS = 8
"""The detector finds nothing shorter."""

_EPOCH = datetime.date(1970, 1, 1)


class Ground(Plan):
    """It is of the items with those keys, which are in order, and those scores."""

    def __init__(
        self, sought: pb.Sought, keys: NDArray[np.int64], scores: NDArray[np.float32], database: Database
    ) -> None:
        self._sought = pb.Sought(query=sought.query, areas=sought.areas)
        self._query, self._database = self._sought.query, database
        self.planned = pb.Planned(digest=hashlib.sha256(keys.tobytes() + scores.tobytes()).digest())
        self.planned.left_out.without_place = sum(each.left_out.without_place for each in sought.shortlists)
        self.planned.left_out.without_time = sum(each.left_out.without_time for each in sought.shortlists)
        tiles = Extents.read(database, keys, scores)
        with database.read() as connection:
            super().__init__(connection, min(each.revision for each in sought.shortlists), tiles.sources, len(tiles))
        self.sources = places.sources_by_key(database, np.unique(tiles.sources).tolist())
        originals = {row.content_hash: key for key, row in sorted(self.sources.items(), reverse=True)}
        self._listed = tiles = tiles[np.isin(tiles.sources, list(originals.values()))]
        size = sought.query.size
        self._fine = tiles[tiles.pixel_metres * LEAST_PIXELS <= (size.most_metres or np.inf)]
        self.coverage = Coverage(self._fine, database, all_dates=sought.all_dates)
        self.tiles = self._fine[self.coverage.current()]

    @cached_property
    def likely(self) -> Extents:
        """The tiles that a first look reads."""
        return self.tiles[self.tiles.scores >= self._query.least_tile_score]

    @cached_property
    def groups(self) -> list[Group]:
        return groups_of(self.likely)

    @cached_property
    def square_metres(self) -> float:
        return round(self.coverage.square_metres(areas_of(self._sought)), 1)

    @cached_property
    def outline(self) -> str:
        return ground_text(self.coverage.shown(self._database), areas_of(self._sought))

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks(self.tiles, self._query, self.planned, self._database)

    def superseded(self, keys: list[int] | NDArray[np.int64]) -> Any:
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


def ground_of(sought: pb.Sought, plans: Plans, database: Database) -> Ground:
    if sought.shortlists:
        return plans.put(sought.name, Ground(sought, *joined(sought.shortlists), database))
    with database.read() as connection:
        if ground := plans.get(sought.name, Ground, connection, fresh=sought.fresh):
            return ground
    raise NotFoundError("The matcher has no plan for this search. Send it the shortlists.")
