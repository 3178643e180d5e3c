"""Search aerial imagery with a sentence or an example image.

from skycaption import Client

with Client.local("my-archive") as client:
    client.index("photos")
    for hit in client.search("boats in a harbour"):
        print(hit.score, hit.source, hit.caption)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from skycaption.errors import SkycaptionError
from skycaption.modes import Mode

if TYPE_CHECKING:
    from skycaption.client.client import Client
    from skycaption.client.finders import Finder, Taught
    from skycaption.client.queries import Crop, Filter, ItemId
    from skycaption.client.results.changes import Change, Changes
    from skycaption.client.results.descriptions import PhotoDescription
    from skycaption.client.results.records import Caption, Flow, Hit, Hits, Item, Move, Source, Spot, Status
    from skycaption.client.results.things import Estimate, Searched, Thing, Things
    from skycaption.client.results.zones import Zone, Zones
    from skycaption.client.samples import Square
    from skycaption.imagery.types import Tiling, Window
    from skycaption.ingest.report import IndexReport, Progress
    from skycaption.layers.marks import Mark
    from skycaption.rpc.tls import Tls
    from skycaption.shards import Shard

__all__ = [
    "Caption",
    "Change",
    "Changes",
    "Client",
    "Crop",
    "Estimate",
    "Filter",
    "Finder",
    "Flow",
    "Hit",
    "Hits",
    "IndexReport",
    "Item",
    "ItemId",
    "Mark",
    "Mode",
    "Move",
    "PhotoDescription",
    "Progress",
    "Searched",
    "Shard",
    "SkycaptionError",
    "Source",
    "Spot",
    "Square",
    "Status",
    "Taught",
    "Thing",
    "Things",
    "Tiling",
    "Tls",
    "Window",
    "Zone",
    "Zones",
]

# Loaded on first use, so that `skycaption --help` does not wait for gRPC.
_MODULES = (
    "imagery.types",
    "client.results.records",
    "client.queries",
    "client.results.things",
    "client.finders",
    "ingest.report",
    "client.client",
    "client.results.descriptions",
    "client.results.changes",
    "client.results.zones",
)


def __getattr__(name: str) -> object:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
