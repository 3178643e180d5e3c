"""What makes results at home in a notebook: GeoJSON for any library, a GeoDataFrame, and a grid of pictures."""

import base64
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, wraps
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, cast

from skycaption.errors import SkycaptionError, needing

if TYPE_CHECKING:
    from skycaption.client.client import Client
    from skycaption.client.records import Hit

_Method = TypeVar("_Method", bound=Callable[..., Any])

_SHOWN = 60
_SIDE = 176
# Of the tile's longer side, as on the web page.
_RING = 1 / 12


class Feature(ABC):
    """A result that is a GeoJSON feature. Its geometry is its footprint, or null where it has no place."""

    __slots__ = ()

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        properties = self.to_json()
        return {"type": "Feature", "geometry": properties.pop("footprint"), "properties": properties}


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
        if "time" in frame:
            frame["time"] = pandas.to_datetime(frame["time"], utc=True, format="ISO8601")
        return frame

    def _columns(self) -> list[str]:
        """The properties that its features would have, so that code on an empty frame still runs."""
        return []


class Gallery(Layer):
    """Hits as pictures. The previews are no field, so that copies, pickles and comparisons are of the hits alone."""

    __slots__ = ("_previews",)
    _previews: Callable[[], Mapping[str, bytes | None]]

    @abstractmethod
    def __iter__(self) -> Iterator["Hit"]: ...

    def _repr_html_(self) -> str:
        hits, previews = list(self), cast(Mapping[str, bytes | None], {})
        # A copy has no way to them, and the client may be closed.
        with suppress(AttributeError, SkycaptionError):
            previews = self._previews()
        cards = "".join(_card(rank, hit, previews.get(hit.id)) for rank, hit in enumerate(hits[:_SHOWN], 1))
        notes = ["No hits."] * (not hits) + [f"The first {_SHOWN} of {len(hits):,} hits."] * (len(hits) > _SHOWN)
        if hits and hits[0].matched_by == "nothing close":
            notes.append("Nothing matches well; these are the nearest.")
        heading = f"<p>{' '.join(notes)}</p>" if notes else ""
        return f'{heading}<div style="display:flex;flex-wrap:wrap;gap:12px">{cards}</div>'


def illustrated(search: _Method) -> _Method:
    """Lets the hits of a client's search fetch their previews when they are shown."""

    @wraps(search)
    def searching(client: "Client", *arguments: Any, **options: Any) -> Any:
        hits = search(client, *arguments, **options)
        ids = [hit.id for hit in islice(hits, _SHOWN)]
        previews = cache(lambda: {item.id: item.preview for item in client.get_items(ids, previews=True)})
        object.__setattr__(hits, "_previews", previews)
        # A notebook shows a cell's result only after its `with` block has closed the client.
        if "ipykernel" in sys.modules:
            with suppress(SkycaptionError):
                previews()
        return hits

    return cast(_Method, searching)


def _card(rank: int, hit: "Hit", preview: bytes | None) -> str:
    figure = f"score {hit.score:.3f}" if hit.match is None else f"match {int(100 * hit.match)}%"
    name = hit.source.rstrip("/").rpartition("/")[2]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="width:{_SIDE}px;font-size:12px;overflow-wrap:anywhere">'
        f"{_picture(hit, preview) if preview else ''}<b>{rank}</b> · {figure}<br>{escape(hit.caption)}<br>"
        f'<span style="opacity:0.65" title="{escape(hit.source)}">{escape(name)}</span></div>'
    )


def _picture(hit: "Hit", preview: bytes) -> str:
    """With a ring round each spot. Plain elements, since Jupyter drops SVG from a notebook that it does not trust."""
    window = hit.window
    scale = _SIDE / max(window.width, window.height)
    radius, line = _RING * _SIDE, "dashed white" if hit.matched_by == "nothing close" else "solid #ffd60a"
    rings = "".join(
        f'<span style="position:absolute;left:{(spot.x - window.x) * scale - radius:.0f}px;'
        f"top:{(spot.y - window.y) * scale - radius:.0f}px;width:{2 * radius:.0f}px;height:{2 * radius:.0f}px;"
        f'box-sizing:border-box;border:2px {line};border-radius:50%"></span>'
        for spot in hit.spots
    )
    size = f'width="{window.width * scale:.0f}" height="{window.height * scale:.0f}"'
    image = f'<img src="data:image/jpeg;base64,{base64.b64encode(preview).decode()}" {size} alt="" style="margin:0">'
    return f'<div style="position:relative;overflow:hidden;height:{_SIDE}px;margin-bottom:4px">{image}{rings}</div>'
