"""What `find` and `changes` return for each of a caller's polygons. Field names are those of the JSON output."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any, overload

from skycaption.common.v1 import zones_pb2 as pb
from skycaption.errors import needing
from skycaption.imagery.types import Geometry

if TYPE_CHECKING:
    from skycaption.zones.polygons import Polygons

FIGURES: dict[str, type] = {
    "count": int,
    "doubtful": int,
    "square_metres": float,
    "share": float,
    "searched_share": float,
}
CHANGE_FIGURES = ("appeared", "vanished", "appeared_square_metres", "vanished_square_metres")


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    """Those of one polygon. Where none of it was searched, its count and its areas are None.

    `members` are positions among the things or changes, which the doubtful things follow.
    """

    count: int | None
    doubtful: int | None
    square_metres: float | None
    share: float | None
    searched_share: float
    appeared: int | None
    vanished: int | None
    appeared_square_metres: float | None
    vanished_square_metres: float | None
    remark: str | None
    members: Sequence[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Zone(Figures):
    """One polygon's figures, with its own `columns`."""

    columns: dict[str, Any]


class Zones(Sequence[Zone]):
    """One for each polygon, in the layer's order. With the `outside_count` and its area, they add up to the whole.

    So many are `filled`, with something found in them.
    `names` says what each of our columns is called in a row, where the layer has its own of that name.
    """

    def __init__(
        self, polygons: "Polygons", things: Iterable[pb.Counted], ground: Geometry | None, *, of_changes: bool = False
    ) -> None:
        from skycaption.zones.tally import parsed, tally

        counted = tally(polygons.partition, things, *parsed([json.dumps(ground) if ground else ""], "The ground"))
        self.polygons, self.of_changes, self._zones = polygons, of_changes, counted.zones
        self.outside_count, self.outside_square_metres = counted.outside.count, round(counted.outside.square_metres, 2)
        self.filled = sum(bool(zone.found.count or zone.found.square_metres) for zone in self._zones)
        remark = ["remark"] if polygons.partition.remarks else []
        taken = {name.lower() for name in polygons.names}
        self.names = {name: _free(name, taken) for name in (*FIGURES, "picture", *CHANGE_FIGURES * of_changes, *remark)}

    def row(self, zone: Zone, picture: str | None = None) -> dict[str, Any]:
        """Its own columns, and then ours."""
        ours = {called: picture if name == "picture" else getattr(zone, name) for name, called in self.names.items()}
        return zone.columns | ours

    def to_json(self) -> dict[str, Any]:
        return {"zones": list(map(self.row, self)), **self.totals(), "notes": self.notes}

    def totals(self) -> dict[str, Any]:
        return {"outside": {"count": self.outside_count, "square_metres": self.outside_square_metres}}

    def to_geodataframe(self) -> Any:
        """A row each, in the layer's own coordinate system. It needs geopandas."""
        with needing("geopandas"):
            import geopandas

        return geopandas.GeoDataFrame(list(map(self.row, self)), geometry=self.polygons.drawn, crs=self.polygons.system)

    @property
    def notes(self) -> list[str]:
        """What a person should be told."""
        partition, notes = self.polygons.partition, []
        unsearched = [at for at, zone in enumerate(self._zones) if not zone.HasField("found")]
        unsearched = [at for at in unsearched if not partition.shapes[at].is_empty]
        partly = [at for at, zone in enumerate(self._zones) if 0 < zone.searched_share < 1]
        for positions, what in (
            (unsearched, "Not searched, and so with no count"),
            (partly, "Only partly searched"),
            (partition.repaired, "Not valid, and repaired for the count"),
            (partition.overlapping, "Overlapping, with shared ground counted once, for the smaller"),
            (partition.empty, "With no area"),
        ):
            if positions:
                notes.append(f"{what}: {len(positions):,} of {len(self):,} ({partition.names(positions)}).")
        if not any(zone.HasField("found") for zone in self._zones):
            notes.append(
                "No polygon lies on the imagery that was searched. Check the layer's coordinate system, the filters, "
                "and that the imagery is georeferenced."
            )
        if renamed := [called for name, called in self.names.items() if name != called]:
            notes.append(f"The layer's own columns keep their names, so the new ones include {', '.join(renamed)}.")
        return notes

    def __len__(self) -> int:
        return len(self._zones)

    def __iter__(self) -> Iterator[Zone]:
        return map(self._zone, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Zone: ...
    @overload
    def __getitem__(self, index: slice) -> list[Zone]: ...
    def __getitem__(self, index: int | slice) -> Zone | list[Zone]:
        positions = range(len(self))[index]
        return self._zone(positions) if isinstance(positions, int) else list(map(self._zone, positions))

    def _zone(self, position: int) -> Zone:
        message = self._zones[position]
        return Zone(
            columns=self.polygons.columns(position),
            **figures_of(message, of_changes=self.of_changes),
            members=message.members,
        )


def figures_of(zone: pb.Zone, *, of_changes: bool) -> dict[str, Any]:
    """Under the names of `Figures`. A comparison has no doubtful ones."""
    figures: dict[str, Any] = dict.fromkeys((*FIGURES, *CHANGE_FIGURES))
    figures |= {"searched_share": zone.searched_share, "remark": zone.remark or None}
    if not zone.HasField("found"):
        return figures
    figures |= {"count": zone.found.count, "square_metres": round(zone.found.square_metres, 2), "share": zone.share}
    if not of_changes:
        return figures | {"doubtful": zone.doubtful}
    for kind, own in (("appeared", zone.appeared), ("vanished", zone.vanished)):
        figures |= {kind: own.count, f"{kind}_square_metres": round(own.square_metres, 2)}
    return figures


def _free(name: str, taken: set[str]) -> str:
    return next(each for number in count(1) if (each := f"{name}_{number}" if number > 1 else name) not in taken)
