"""Tiles of one or several sources, laid out in the pixels of one of them."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.grid.tiles import Affine, PlacedTile, Points, frame_of, mapped

_SAME = np.eye(3)


class Plane:
    """It is in the pixels of the `anchor`'s source. `on_earth` says that other sources join it, by their places.

    Unless it is `bounded`, its sources may go on past its tiles.
    """

    def __init__(
        self, anchor: PlacedTile, tiles: Sequence[PlacedTile], *, on_earth: bool, bounded: bool = True
    ) -> None:
        self.anchor, self.tiles, self._bounded = anchor, tiles, bounded
        self.edges = cache(self._edges)
        back = np.linalg.inv(anchor.to_earth) if on_earth else _SAME
        self.to_plane: list[Affine] = [tile.to_earth @ back if on_earth else _SAME for tile in tiles]
        """From the pixels of each tile's source."""

    @property
    def frames(self) -> NDArray[np.float64]:
        """A point that is a share `across` and `down` of a tile lies at `(across, down, 1) @ frames[tile]`."""
        return np.array([frame_of(tile.window) @ to[:, :2] for tile, to in zip(self.tiles, self.to_plane, strict=True)])

    @cached_property
    def outlines(self) -> NDArray[Any]:
        corners = [mapped(tile.pixel_corners, to) for tile, to in zip(self.tiles, self.to_plane, strict=True)]
        return np.asarray(shapely.polygons(corners))

    @cached_property
    def _from_plane(self) -> NDArray[np.floating]:
        return np.linalg.inv(np.array(self.to_plane))

    @cached_property
    def _tree(self) -> Any:
        return shapely.STRtree(self.outlines)

    def home(self, point: Any) -> tuple[int, float]:
        """The tile that shows the point best, and how far outside it that is."""
        near, apart = self._tree.query_nearest(point, return_distance=True)
        best = shapely.distance(shapely.centroid(self.outlines[near]), point).argmin() if len(near) > 1 else 0
        return int(near[best]), float(apart[0])

    def _edges(self, source: str) -> tuple[Points, Points]:
        """The least and the greatest of its own pixels that the source's tiles have."""
        corners = np.vstack([tile.pixel_corners for tile in self.tiles if tile.row.source == source])
        return (corners.min(0), corners.max(0)) if self._bounded else (np.zeros(2), np.full(2, np.inf))

    def in_source(self, points: Points, tile: int) -> Points:
        return mapped(points, self._from_plane[tile])

    def on_earth(self, points: Points, tile: int | None) -> Points:
        """By that tile, or else each point by its own, as an area may be too wide for one tile's corners to place."""
        if tile is not None:
            return self.tiles[tile].on_earth(self.in_source(points, tile))
        homes = self._tree.query_nearest(shapely.points(points), all_matches=False)[1]
        placed = np.empty_like(points)
        for home in set(homes.tolist()):
            placed[homes == home] = self.tiles[home].on_earth(self.in_source(points[homes == home], home))
        return placed
