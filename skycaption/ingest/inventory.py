"""The sources that an archive holds, as indexing reads them."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from skycaption import limits
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.search_pb2 import Filter
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Location, Sheet, Window
from skycaption.ingest.origin import Origin
from skycaption.ingest.recipe import Recipe, Scale
from skycaption.ingest.sending import patiently
from skycaption.ingest.tiles import unpack_window
from skycaption.rpc.pages import chunks, listed

INCOMPLETE = ""
"""The stamp of a source that lacks tiles, as yet or for a failure. It matches no file, so each run tries them again."""


class StoredSource:
    """A source, with its settings read. Those of an upload, or of another program's source, are empty."""

    def __init__(self, message: archive.Source, stub: GatewayServiceStub) -> None:
        self.message = message
        self.id = message.id
        self.stamp = message.version.stamp
        self._stub = stub

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.parse(self.message.version.settings)

    @cached_property
    def origin(self) -> Origin | None:
        return Origin.restored(self._settings["origin"]) if "origin" in self._settings else None

    @property
    def from_previews(self) -> bool:
        """Whether its tiles were made from another archive's previews, for want of the file."""
        return "previews_of" in self._settings

    @property
    def content_hash(self) -> str:
        """That of the file, even if its tiles were made from previews."""
        return str(self._settings.get("previews_of", self.message.version.content_hash))

    @property
    def url(self) -> str:
        return (self.origin and self.origin.url) or self.id

    @property
    def path(self) -> str:
        return self.id.rpartition("/")[0] if self.message.pruned else self.id

    @property
    def is_file(self) -> bool:
        return os.path.isabs(self.id) and bool(self.recipe.scales)  # noqa: PTH117

    @property
    def is_annotated(self) -> bool:
        """Whether it has anything that its file alone would not give again."""
        told = self.completed(Location(self.id, self.id))
        cut_otherwise = self.recipe.bands or self.recipe.scales != (Scale(),)
        return bool(self.message.captions or self.message.metadata or told.catalogued or told.date or cut_otherwise)

    @property
    def windows(self) -> list[Window] | None:
        """Those of its items, or None if some are lacking."""
        if self.message.pruned or (self.stamp == INCOMPLETE and not self.from_previews):
            return None
        return list(map(unpack_window, self._items.windows)) or None

    @property
    def time(self) -> datetime | None:
        return self._items.time.ToDatetime(UTC) if self._items.HasField("time") else None

    def completed(self, location: Location) -> Location:
        """The location with what a catalog or the user once said of this source, unless they say something now."""
        if not self.origin:
            return location
        told = location if location.catalogued else self.origin.told_of(location)
        return replace(told, date=location.date or self.origin.date)

    @property
    def sheet(self) -> Sheet | None:
        return self.origin.sheet if self.origin else None

    def first_items(self, count: int) -> Sequence[archive.Item]:
        """With their previews."""
        own = Filter(sources=[self.id], namespace=self.message.namespace)
        request = pb.ListItemsRequest(filter=own, page_size=count, parts=archive.ItemParts(preview=True))
        return self._stub.ListItems(request).items

    def settings_as_previews(self) -> str:
        settings = self._settings | {"previews_of": self.content_hash}
        return json.dumps(settings, separators=(",", ":")) if self.recipe.scales else self.message.version.settings

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return dict(json.loads(self.message.version.settings)) if self.recipe.scales else {}

    @cached_property
    def _items(self) -> archive.PlanResult:
        source = archive.SourceRef(id=self.id, namespace=self.message.namespace)
        request = pb.PlanSourcesRequest(entries=[archive.PlanEntry(source=source, with_items=True)])
        return patiently(self._stub.PlanSources, request).results[0]


class Inventory:
    """What one namespace of an archive holds. For listing, an empty namespace is all of them."""

    def __init__(self, stub: GatewayServiceStub, namespace: str) -> None:
        self.stub = stub
        self.namespace = namespace

    def create(self) -> None:
        """Makes the archive if there is none yet, as any plan does."""
        self.look_up([])

    def fingerprint(self) -> str:
        """That of the archive's model."""
        return self.stub.GetStatus(pb.GetStatusRequest()).status.fingerprint

    def device(self) -> str:
        """The kind that its captioner runs on. A server before 0.4.0 does not say."""
        return self.stub.GetStatus(pb.GetStatusRequest(with_device=True)).device or "cpu"

    def look_up(self, names: Sequence[str]) -> list[tuple[StoredSource | None, int]]:
        """For each name its source, if any, and the revision to publish with."""
        entries = [archive.PlanEntry(source=self._reference(name)) for name in names]
        plans = patiently(self.stub.PlanSources, pb.PlanSourcesRequest(entries=entries)).results
        return [
            (StoredSource(plan.published, self.stub) if plan.HasField("published") else None, plan.revision)
            for plan in plans
        ]

    def sources(self, *folders: str, pruned: bool = False) -> Iterator[StoredSource]:
        """All of them, or those at or under these names."""
        request = pb.ListSourcesRequest(filter=Filter(sources=folders, namespace=self.namespace), pruned=pruned)
        found = listed(self.stub.ListSources, request, "sources")
        return (StoredSource(source, self.stub) for source in found if source.pruned == pruned)

    def delete(self, sources: Iterable[StoredSource], *, keep_as_pruned: bool = False) -> None:
        for chunk in chunks((self._reference(source.id) for source in sources), limits.SOURCES_PER_CALL):
            self.stub.DeleteSources(pb.DeleteSourcesRequest(sources=chunk, keep_as_pruned=keep_as_pruned))

    def _reference(self, name: str) -> archive.SourceRef:
        return archive.SourceRef(id=name, namespace=self.namespace)
