"""What makes results at home in a notebook: GeoJSON for any library, a GeoDataFrame, and a grid of pictures."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, wraps
from itertools import islice
from typing import Any, TypeAlias, TypeVar, cast

from skycaption.client.results import cards
from skycaption.errors import SkycaptionError, needing

Tiles: TypeAlias = Mapping[str, cards.Previewed]
_Method = TypeVar("_Method", bound=Callable[..., Any])

_SHOWN = 60


class Feature(ABC):
    """A result that is a GeoJSON feature. Its geometry is its footprint, or null where it has no place."""

    __slots__ = ()

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        properties = self.to_row()
        return {"type": "Feature", "geometry": properties.pop("footprint"), "properties": properties}

    def to_row(self) -> dict[str, Any]:
        """Its columns in a layer or a table."""
        return self.to_json()


class Pictured(Feature):
    """A result that has a card in a gallery."""

    __slots__ = ()

    @abstractmethod
    def _item_ids(self) -> list[str]:
        """The tiles that its card shows."""

    @abstractmethod
    def _card(self, rank: int, tiles: Tiles) -> str: ...


class Layer(ABC):
    """Results, best first, that are a GeoJSON feature collection. Each has its `rank`, as in an exported file."""

    __slots__ = ()

    @abstractmethod
    def __iter__(self) -> Iterator[Feature]: ...

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = (each.__geo_interface__ for each in self)
        ranked = [each | {"properties": {"rank": rank} | each["properties"]} for rank, each in enumerate(features, 1)]
        return {"type": "FeatureCollection", "features": ranked}

    def to_geodataframe(self) -> Any:
        """A row each, in WGS84. It needs geopandas."""
        with needing("geopandas"):
            import geopandas
            import pandas

        features = self.__geo_interface__["features"]
        names = list(features[0]["properties"]) if features else ["rank", *self._columns()]
        frame = geopandas.GeoDataFrame.from_features(features, "EPSG:4326", columns=[*names, "geometry"])
        for name in {"time", "before_time", "after_time"}.intersection(names):
            frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
        return frame

    @abstractmethod
    def _columns(self) -> list[str]:
        """The properties that its features would have, so that code on an empty frame still runs."""


class Gallery(Layer):
    """Results as pictures. The tiles are no field, so that copies, pickles and comparisons are of results alone."""

    __slots__ = ("_tiles",)
    _tiles: Callable[[], Tiles]

    @abstractmethod
    def __iter__(self) -> Iterator[Pictured]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _notes(self) -> list[str]:
        """What stands above the pictures."""

    def _repr_html_(self) -> str:
        tiles: Tiles = {}
        # A copy has no way to them, and the client may be closed.
        with suppress(AttributeError, SkycaptionError):
            tiles = self._tiles()
        shown = (each._card(rank, tiles) for rank, each in enumerate(islice(self, _SHOWN), 1))
        cut = [f"These are the first {_SHOWN} of {len(self):,}."] if len(self) > _SHOWN else []
        return cards.grid(shown, [*self._notes(), *cut])


def illustrated(ask: _Method) -> _Method:
    """Lets the results of a client's method fetch their tiles' previews when they are shown."""

    @wraps(ask)
    def asking(client: Any, *arguments: Any, **options: Any) -> Any:
        results = ask(client, *arguments, **options)
        ids = {item for each in islice(results, _SHOWN) for item in each._item_ids()}
        tiles = cache(lambda: {item.id: item for item in client.get_items(ids, previews=True)})
        object.__setattr__(results, "_tiles", tiles)
        # A notebook shows a cell's result only after its `with` block has closed the client.
        if "ipykernel" in sys.modules:
            with suppress(SkycaptionError):
                tiles()
        return results

    return cast(_Method, asking)
