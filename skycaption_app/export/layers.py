"""What a layer says of itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from skycaption import Client

Colouring: TypeAlias = Literal["match", "kind"]

_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class Layer:
    """`about` is how it was made: its query, model and cut-off. `coloured_by` is the column that its style shows.

    It goes `beside` those layers of a GeoPackage, and never in their place.
    """

    title: str = "hits"
    about: Mapping[str, str | float | None] = field(default_factory=dict)
    coloured_by: Colouring | None = None
    beside: frozenset[str] = frozenset()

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
