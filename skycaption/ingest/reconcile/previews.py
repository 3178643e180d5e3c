"""Brings sources from another archive by their previews, which are all that an archive keeps of their pixels."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.types import Window
from skycaption.ingest.inventory import INCOMPLETE, Inventory, StoredSource
from skycaption.ingest.reconcile.reindex import Stranded
from skycaption.ingest.report import Account
from skycaption.ingest.sending import patiently, stage_tiles
from skycaption.ingest.tiles import pack_window, unpack_window
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks, listed

_AT_ONCE = 16
_MADE = "its tiles are made from the old archive's small previews"


class Previews:
    """Each keeps its id, windows, place, time, captions and metadata, until its own pixels replace the previews."""

    def __init__(self, old: Inventory, new: Inventory, account: Account) -> None:
        self._old = old
        self._new = new
        self._account = account

    def lacking(self, stranded: Sequence[Stranded]) -> list[Stranded]:
        """Those that the new archive does not have yet. It may have the others from their own pixels."""
        lacking = []
        for chunk in chunks(stranded, _AT_ONCE):
            plans = self._plan([archive.PlanEntry(source=self._reference(each.source)) for each in chunk])
            for each, plan in zip(chunk, plans, strict=True):
                if not plan.HasField("published"):
                    lacking.append(each)
                    continue
                self._account.report.unchanged += 1
                self._account.report.items += plan.published.items
                if plan.published.version.content_hash == _content_hash(each.source):
                    self.tell(each)
        return lacking

    def tell(self, stranded: Stranded) -> None:
        name = stranded.source.id
        self._account.report.from_previews.append(name)
        if stranded.cause:
            self._account.skip(name, f"{stranded.cause}; until it is indexed again, {_MADE}")
        else:
            self._account.note(name, [f"it is an upload; until it is added again, {_MADE}"])

    def bring(self, stranded: Sequence[Stranded]) -> None:
        if not stranded:
            return
        windows: dict[tuple[str, str], dict[str, Window]] = defaultdict(dict)
        wanted = {(each.source.message.namespace, each.source.id) for each in stranded}
        for item in listed(self._old.stub.ListItems, pb.ListItemsRequest(), "items"):
            if (item.namespace, item.source) in wanted:
                windows[item.namespace, item.source][item.id] = unpack_window(item.window)
        for group in chunks(stranded, _AT_ONCE):
            self._bring(group, [windows[each.source.message.namespace, each.source.id] for each in group])

    def _bring(self, group: list[Stranded], windows: list[dict[str, Window]]) -> None:
        entries = [
            archive.PlanEntry(
                source=self._reference(each.source),
                content_hash=_content_hash(each.source),
                windows=map(pack_window, by_id.values()),
            )
            for each, by_id in zip(group, windows, strict=True)
        ]
        plans = self._plan(entries)
        hashes: dict[str, str] = {}
        for entry, plan, by_id in zip(entries, plans, windows, strict=True):
            missing = set(map(unpack_window, plan.missing))
            hashes |= {id: entry.content_hash for id, window in by_id.items() if window in missing}
        for ids in chunks(hashes, _AT_ONCE):
            items = self._old.stub.GetItems(pb.GetItemsRequest(ids=ids, parts=archive.ItemParts(preview=True))).items
            stage_tiles(self._new.stub, [_tile(item, hashes[item.id]) for item in items])
            self._account.captioned(len(items))
            self._account.report.captioned_tiles += len(items)
        publications = map(_publication, (each.source for each in group), entries, plans)
        results = patiently(self._new.stub.PublishSources, pb.PublishSourcesRequest(publications=publications)).results
        for each, result in zip(group, results, strict=True):
            self._account.count(result)
            if result.reason:
                self._account.skip(each.source.id, result.reason)
            else:
                self.tell(each)

    def _plan(self, entries: Sequence[archive.PlanEntry]) -> Sequence[archive.PlanResult]:
        return patiently(self._new.stub.PlanSources, pb.PlanSourcesRequest(entries=entries)).results

    def _reference(self, source: StoredSource) -> archive.SourceRef:
        namespace = source.message.namespace
        return archive.SourceRef(
            id=source.id, namespace=self._new.namespace if namespace == self._old.namespace else namespace
        )


def _content_hash(source: StoredSource) -> str:
    """Not the file's own, or its tiles would count as captioned when it is back."""
    return hashlib.sha256(f"previews of {source.content_hash}".encode()).hexdigest()


def _tile(item: archive.Item, content_hash: str) -> pb.Tile:
    pixels = wire.pack_pixels(np.asarray(Image.open(BytesIO(item.preview)).convert("RGB")))
    return pb.Tile(
        content_hash=content_hash,
        window=item.window,
        whole=item.whole,
        place=item.place,
        pixels=pixels,
        preview=item.preview,
    )


def _publication(source: StoredSource, entry: archive.PlanEntry, plan: archive.PlanResult) -> archive.Publication:
    settings = source.settings_as_previews()
    return archive.Publication(
        source=entry.source,
        version=archive.SourceVersion(content_hash=entry.content_hash, stamp=INCOMPLETE, settings=settings),
        windows=entry.windows,
        expected_revision=plan.revision,
        metadata=archive.Metadata(entries=source.message.metadata),
        captions=archive.CaptionTexts(texts=source.message.captions),
    )
