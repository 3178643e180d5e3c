"""What a layer says of itself."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from skycaption import Client

Colouring: TypeAlias = Literal["match", "kind", "count", "answer"]

_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class Layer:
    """`about` is how it was made: its query, model and cut-off. `coloured_by` is the column that its style shows.

    It goes `beside` those layers of a GeoPackage, and never in their place. Its rows' shapes are in `system`, and a
    GeoPackage has them in `crs` if there is one. `summary` and `notes` are what a person was told of it.
    """

    title: str = "hits"
    about: Mapping[str, str | float | None] = field(default_factory=dict)
    coloured_by: Colouring | None = None
    beside: frozenset[str] = frozenset()
    system: str = "EPSG:4326"
    crs: str | None = None
    summary: Sequence[str] = ()
    notes: Sequence[str] = ()
    zones: Mapping[str, str] = field(default_factory=dict)
    """If its rows are a user's polygons: what each of our columns is called there."""

    days: frozenset[str] = frozenset()
    """The columns that hold dates."""

    pictured: bool = False
    """Whether its rows name pictures that were saved with it."""

    def called(self, column: str) -> str:
        return self.zones.get(column, column)

    @property
    def name(self) -> str:
        """The title's words, as a table's name. GeoPackage and SQLite keep some beginnings for themselves."""
        name = "_".join(re.findall(r"[^\W_]+", self.title.lower()))[:_LONGEST_NAME].rstrip("_") or "layer"
        return f"a_{name}" if name.startswith(("gpkg", "sqlite", "rtree", "layer_styles")) else name


UNNAMED = Layer()


def layer_of(client: "Client", query: str, coloured_by: Colouring, **settings: str | float | None) -> Layer:
    """A layer named for the query, which records the archive's model and those of the settings that are given."""
    status = client.status()
    about = {"query": query, "model": status.model, "fingerprint": status.fingerprint, **settings}
    return Layer(query, {name: value for name, value in about.items() if value is not None}, coloured_by)
