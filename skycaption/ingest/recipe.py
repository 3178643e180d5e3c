"""How a source is cut into tiles. It is stored with the source, so that later runs keep to it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self

from skycaption.imagery.grid import current_defaults
from skycaption.imagery.types import READER_VERSION, Defaults, Geometry, Tiling
from skycaption.ingest.formats import first_reader

_MOST_SCALES = 40


@dataclass(frozen=True, slots=True)
class Scale:
    """One grid of tiles, over the whole source or within an area."""

    size: str | None = None
    overlap: float | None = None
    area_hash: str | None = None
    area: Geometry | None = field(default=None, compare=False)
    """Only its bounding box is stored, so a file that changes later is cut again over that box."""

    def stored(self) -> list[Any]:
        if self.area is None:
            return [self.size, self.overlap]
        from shapely.geometry import shape

        return [self.size, self.overlap, self.area_hash, *shape(self.area).bounds]

    @classmethod
    def restored(cls, size: str | None, overlap: float | None, area_hash: str | None = None, *bounds: float) -> Self:
        if not bounds:
            return cls(size, overlap)
        west, south, east, north = bounds
        ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
        return cls(size, overlap, area_hash, {"type": "Polygon", "coordinates": [ring]})


@dataclass(frozen=True, slots=True)
class Recipe:
    bands: str | None = None
    scales: tuple[Scale, ...] = ()
    reader: int = READER_VERSION
    defaults: Defaults | None = None
    """Those of its first cut, which it keeps, so that no new default moves its windows."""

    @classmethod
    def asked(cls, tiling: Tiling, within: Geometry | None) -> Self:
        """What one run asks for. With no size, overlap or area it has no scale, and leaves the choice open."""
        area_hash = hashlib.sha256(json.dumps(within).encode()).hexdigest()[:12] if within else None
        scale = Scale(tiling.size, tiling.overlap, area_hash, within)
        return cls(tiling.bands, () if scale == Scale() else (scale,))

    @classmethod
    def parse(cls, text: str) -> Self:
        """An empty recipe for a source that some other program cut."""
        try:
            stored = json.loads(text)
            scales = tuple(Scale.restored(*scale) for scale in stored["scales"])
            return cls(
                stored["bands"], scales, stored["reader"], Defaults(*stored.get("defaults", first_reader.DEFAULTS))
            )
        except (ValueError, TypeError, KeyError):
            return cls()

    def text(self, **beside: object) -> str:
        """Past a limit, the oldest areas of one tile size are kept only as the box around them all."""
        scales = [scale.stored() for scale in self.scales]
        for grid in {(scale.size, scale.overlap) for scale in self.scales} if len(scales) > _MOST_SCALES else ():
            oldest = [each for each in scales[: -_MOST_SCALES // 2] if tuple(each[:2]) == grid and each[2:]]
            if oldest:
                wests, souths, easts, norths = zip(*(each[3:] for each in oldest), strict=True)
                joined = [*grid, "joined", min(wests), min(souths), max(easts), max(norths)]
                scales = [joined, *(each for each in scales if each not in oldest)]
        stored = {"reader": self.reader, "bands": self.bands, "scales": scales, "defaults": self.defaults, **beside}
        return json.dumps(stored, separators=(",", ":"))

    def extended(self, asked: "Recipe") -> "Recipe":
        """New scales go beside these, and new bands replace these. An open choice makes sure of whole coverage."""
        covered = any(scale.area is None for scale in self.scales)
        scales = asked.scales or (() if covered else (Scale(),))
        # Of equal scales the asked one is kept, as it has the area's exact outline.
        merged = {scale: scale for scale in (*self.scales, *scales)}
        defaults = self.defaults or asked.defaults or current_defaults()
        return Recipe(asked.bands or self.bands, tuple(merged.values()), defaults=defaults)

    @property
    def is_outdated(self) -> bool:
        """Whether an earlier reader made its tiles."""
        return self.reader < READER_VERSION

    def renders_like(self, other: "Recipe") -> bool:
        return (self.bands, self.reader) == (other.bands, other.reader)
