"""The Python client."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from skycaption import limits
from skycaption.client import samples
from skycaption.client.dates import When, period
from skycaption.client.detection import comparing, finding
from skycaption.client.finders import Finder, Taught
from skycaption.client.queries import Crop, Example, Filter, PathOrUrl, example_name, image_message
from skycaption.client.results.changes import Changes
from skycaption.client.results.notebooks import illustrated
from skycaption.client.results.records import Caption, Hit, Hits, Item, Source, Status
from skycaption.client.results.things import Things
from skycaption.client.results.zones import Zones
from skycaption.client.setups import MOST_PAGES, MOST_TOP_WORDS, PHOTO_SIDE, Setup
from skycaption.client.shapes import Area, as_area
from skycaption.common.v1 import archive_pb2, search_pb2
from skycaption.errors import InvalidInputError, SkycaptionError, disk_errors, needing
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Search, Tiling, metres_a_pixel
from skycaption.layers.marks import Mark
from skycaption.modes import Mode, Shape
from skycaption.rpc.channel import DEFAULT_TIMEOUT, open_channel
from skycaption.rpc.pages import chunks, listed
from skycaption.rpc.tls import Tls
from skycaption.runtime.environment import secret
from skycaption.shards import Shard

if TYPE_CHECKING:
    from skycaption.client.detection.elsewhere import Detectors
    from skycaption.client.results.descriptions import PhotoDescription
    from skycaption.ingest.indexing import Indexing
    from skycaption.ingest.pipeline.blocks import Cluster
    from skycaption.ingest.pipeline.readers import Routing
    from skycaption.ingest.report import IndexReport, Progress
    from skycaption.zones.polygons import Polygons

_NO_FILTER = Filter()
_DEFAULT_TILING = Tiling()
_EVERYTHING = Shard()
_ITEMS_AT_ONCE = 200
_FILES, _FULL = "skycaption-client[files]", "the full skycaption package"


class Client:
    """Talks to a gateway. It is thread-safe, and every failure is a `SkycaptionError`.

    The token is `token`, else SKYCAPTION_TOKEN, else that of the user's own `skycaption serve` at this address.
    `tls` defaults to the SKYCAPTION_TLS* variables. `timeout` is each call's deadline in seconds.
    """

    def __init__(
        self, address: str, *, token: str | None = None, tls: Tls | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._connect = partial(
            open_channel,
            address,
            peer=f"the server at {address}",
            remedy="Check the address, and that 'skycaption serve' is running there with the same TLS settings.",
            token=token or secret("token") or _own_token(address),
            tls=tls or Tls.from_environment(),
            timeout=timeout,
        )
        self._routing: Routing | None = None
        self.stub = GatewayServiceStub(channel := self._connect())
        """The API itself, for what the methods below do not cover."""
        self.address = address
        self.archive: Path | None = None
        """The archive's folder, for a local client."""
        self._held = ExitStack()
        self._held.callback(channel.close)

    @classmethod
    def local(
        cls, archive: PathOrUrl | None = None, *, model: PathOrUrl | None = None, pages: PathOrUrl | None = None
    ) -> Self:
        """A client of an archive on this machine: through its running `serve` if it has one, else with no server.

        `pages` is a folder of saved pages, for `describe` with the provider "local".
        """
        with needing(_FULL):
            from skycaption.runtime.catalog import Catalog
            from skycaption.runtime.discovery import find_server, find_token

        catalog = Catalog.chosen(archive)
        folder = catalog.folder.path
        with ExitStack() as held, disk_errors():
            if model is None and pages is None and catalog.holder and (address := find_server(folder)):
                client = cls(address, token=find_token(address))
            else:
                stack = _launcher()(archive=folder, model=model, pages=pages)
                client = cls(held.enter_context(stack).start_all())
                client._routing = stack.apart
            # The channel must close first, so that the services see their calls end.
            held.push(client._held)
            client.archive, client._held = folder, held.pop_all()
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    @property
    def namespace(self) -> str:
        """The namespace that `index` keeps this user's paths in."""
        with needing(_FILES):
            from skycaption.runtime.archive import ArchiveFolder
            from skycaption.runtime.home import user_namespace

        if named := os.environ.get("SKYCAPTION_NAMESPACE"):
            return named
        with disk_errors():
            return ArchiveFolder(self.archive).owner_namespace() if self.archive else user_namespace()

    @illustrated
    def search(
        self,
        text: str | None = None,
        *,
        image: Example | None = None,
        images: Iterable[Example] = (),
        not_texts: Iterable[str] = (),
        not_images: Iterable[Example] = (),
        k: int = limits.DEFAULT_HITS,
        mode: Mode | str | None = None,
        filter: Filter = _NO_FILTER,
        min_score: float | None = None,
        keep_overlaps: bool = False,
        page_token: str | None = None,
        allow_partial: bool = False,
    ) -> Hits:
        """The `k` best items for a sentence, example images or both. The default mode is the model's own."""
        if not 1 <= k <= limits.HITS:
            raise InvalidInputError(f"k is {k:,}, and must be from 1 to {limits.HITS:,}. Ask for more page by page.")
        liked, disliked = [*(() if image is None else (image,)), *_several(images)], _several(not_images)
        names: dict[int, list[str]] = {
            search_pb2.ROLE_EXAMPLE: [example_name(each, number) for number, each in enumerate(liked, 1)],
            search_pb2.ROLE_DRY_LAND: ["water"],
            search_pb2.ROLE_NOT_TEXT: _several(not_texts),
            search_pb2.ROLE_NOT_EXAMPLE: [example_name(each, number) for number, each in enumerate(disliked, 1)],
        }
        reply = self.stub.Search(
            pb.SearchRequest(
                text=text or "",
                examples=map(image_message, liked),
                not_texts=names[search_pb2.ROLE_NOT_TEXT],
                not_examples=map(image_message, disliked),
                k=k,
                mode=_mode(mode),
                filter=filter.message(),
                min_score=min_score,
                keep_overlaps=keep_overlaps,
                page_token=page_token or "",
                allow_partial=allow_partial,
            )
        )
        names[search_pb2.ROLE_NOT_TEXT] = [*names[search_pb2.ROLE_NOT_TEXT], *reply.avoided]
        return Hits(
            hits=tuple(Hit.of_hit(hit, names) for hit in reply.hits),
            next_page_token=reply.next_page_token or None,
            example_captions=tuple(map(Caption.of, reply.example_captions)),
            without_place=reply.left_out.without_place,
            without_time=reply.left_out.without_time,
            missing_shards=tuple(reply.missing_shards),
            notes=tuple(reply.notes),
        )

    @illustrated
    def find(
        self,
        text: str | None = None,
        *,
        finder: Finder | PathOrUrl | None = None,
        filter: Filter = _NO_FILTER,
        min_match: float = limits.DEFAULT_MATCH,
        shape: Shape | str | None = None,
        quick: bool = False,
        closer: bool = False,
        size: str | None = None,
        all_dates: bool = False,
        known: PathOrUrl | None = None,
        by: "PathOrUrl | Area | Sequence[Area] | Polygons | None" = None,
        with_ground: bool = False,
        progress: "Progress | None" = None,
        workers: "Detectors | None" = None,
    ) -> Things:
        """Every thing of a kind, by its name or by a finder. `shape` is "objects" or "areas", or as the words suggest.

        The detector reads the archive's pictures, or the files where those are too coarse, or with `closer` always.
        `quick` is a first look, from the index alone. `size` is such a thing's length, as "4m" or "30px". Each place is
        taken from its latest imagery, unless `all_dates`. `known` is a layer of things to leave out.
        `by` is a layer of polygons, for each of which `zones` then has a row. It implies `with_ground`, which asks for
        the outline of what was searched. `workers`, such as a Ray cluster's, run the detector in place of the server.
        """
        if quick and closer:
            raise InvalidInputError("A first look reads no files. Ask for quick or closer, not both.")
        if quick and workers:
            raise InvalidInputError("A first look runs no detector, so it needs no workers. Ask for one or the other.")
        taught, things = _finder(finder), Things(min_match)
        request = finding.find_request(
            text, taught, filter, min_match, shape, quick=quick, size=size, all_dates=all_dates
        )
        request.min_match = min(min_match, limits.DEFAULT_DOUBTFUL)
        request.closer, request.reads_files = closer, not quick and (closer or finding.reads_files())
        request.own_detector = workers.fingerprint if workers else ""
        polygons, request.with_ground = _polygons(by), with_ground or by is not None
        is_known = None
        if known is not None:
            with needing(_FILES):
                from skycaption.client.detection.known import Known

            is_known = Known(Path(known)).has
        first = finding.first_page(self.stub, request, taught, things)
        pages = finding.later_pages(self.stub.Find, request, first)
        if request.reads_files:
            with needing(_FILES):
                from skycaption.client.detection.elsewhere import PagesElsewhere
                from skycaption.client.detection.runs import later_pages

            rate = workers.guessed_rate if workers else self.tiles_a_second()
            after = PagesElsewhere(self.stub, request, first.cue, workers).after if workers else None
            stub, notes = self.stub, things.notes
            pages = later_pages(stub, stub.Find, request, first, notes, self.namespace, rate, progress, after)
        things.sort_out((thing for page in chain([first], pages) for thing in page.things), is_known)
        if polygons:
            things.zones = Zones(polygons, things.counted(), things.ground)
        return things

    def teach(
        self,
        text: str | None = None,
        *,
        marks: PathOrUrl | Iterable[Mark] = (),
        finder: Finder | PathOrUrl | None = None,
        filter: Filter = _NO_FILTER,
        questions: int = limits.DEFAULT_QUESTIONS,
        sample: int = 0,
        progress: "Progress | None" = None,
    ) -> Taught:
        """A new finder, or that one with more marks. Nothing is stored: save it with `taught.finder.write(path)`.

        `sample` draws so many squares to check, in place of questions. That takes as long as `find`, and needs no marks
        if there are words. Once they are answered and taught, `find` with this filter gives an estimate.
        """
        samples.require_fit(sample)
        if sample:
            taught = None if marks else finding.untaught(_finder(finder), text or "")
            taught = taught or self.teach(text, marks=marks, finder=finder, filter=filter, questions=0)
            things = self.find(
                finder=taught.finder, filter=filter, min_match=limits.DEFAULT_DOUBTFUL, progress=progress
            )
            return finding.with_sample(self.stub, taught, filter, sample, things)
        if isinstance(marks, str | os.PathLike):
            with needing(_FILES):
                from skycaption.layers.answers import read_marks

            marks = read_marks(Path(marks))
        indexed, lessons = finding.with_pictures(self.stub, list(marks))
        ask = partial(finding.teach, self.stub, _finder(finder), text or "", indexed, filter, questions, lessons)
        if not finding.reads_files():
            return ask()
        from skycaption.client.detection.cutouts import Cutouts

        with Cutouts(self.stub, self.namespace) as cutouts:
            return ask(cutouts.read)

    @illustrated
    def changes(
        self,
        text: str | None = None,
        *,
        before: When,
        after: When,
        finder: Finder | PathOrUrl | None = None,
        filter: Filter = _NO_FILTER,
        min_match: float = limits.DEFAULT_MATCH,
        mixed_colours: bool = False,
        shape: Shape | str | None = None,
        size: str | None = None,
        by: "PathOrUrl | Area | Sequence[Area] | Polygons | None" = None,
        with_ground: bool = False,
        progress: "Progress | None" = None,
    ) -> Changes:
        """Where that appeared or vanished between two dates, or with no text or finder where anything changed.

        A date is a year, month or day, a span such as "2021..2022", a source's id or path, or any `Filter`.
        Grey or false colour is compared with natural colour only with `mixed_colours`. Things that are counted give
        one change for each object, unless `shape` is "areas". `size` is as for `find`.
        `by` and `with_ground` are as for `find`.
        """
        taught = _finder(finder)
        request = comparing.request(text, taught, before, after, filter, min_match, shape, size)
        request.mixed_colours, request.in_parts, request.reads_files = mixed_colours, True, finding.reads_files()
        polygons, request.with_ground = _polygons(by), with_ground or by is not None
        call, notes = partial(comparing.whole_page, self.stub, progress), list[str]()
        first = finding.ask_with_finder(self.stub, call, request, taught)
        pages = finding.later_pages(call, request, first)
        if request.reads_files and first.by_object:
            from skycaption.client.detection.runs import later_pages

            rate = self.tiles_a_second()
            pages = later_pages(self.stub, call, request, first, notes, self.namespace, rate, progress)
        found = comparing.joined(first, pages, notes)
        zones = Zones(polygons, found.counted(), found.ground, of_changes=True) if polygons else None
        return replace(found, zones=zones)

    def caption(self, image: Example) -> list[Caption]:
        """The picture's captions, best first. Nothing is stored."""
        reply = self.stub.CaptionImage(pb.CaptionImageRequest(image=image_message(image)))
        return list(map(Caption.of, reply.captions))

    def describe(
        self,
        image: bytes | PathOrUrl | Crop,
        *,
        provider: str | None = None,
        setup: Setup | str = Setup.DEFAULT,
        max_pages: int | None = None,
        top_words: int | None = None,
        min_score: float | None = None,
    ) -> "PhotoDescription":
        """An ordinary photo's objects and a phrase of them, or with a provider a sentence from a page. None is stored.

        `provider` is "local", "commons" or "vision", if the server has it. `max_pages` and `top_words` are the F and W
        of Birmingham and Muscat (2017). Objects that score less than `min_score` are left out.
        """
        from skycaption.client.results.descriptions import PhotoDescription, setup_message

        for name, number, most in (("max_pages", max_pages, MOST_PAGES), ("top_words", top_words, MOST_TOP_WORDS)):
            if number is not None and not 1 <= number <= most:
                raise InvalidInputError(f"{name} is {number:,}, and must be from 1 to {most:,}.")
        request = pb.DescribeImageRequest(
            setup=setup_message(setup),
            image=image_message(image, PHOTO_SIDE),
            provider=provider or "",
            max_pages=max_pages or 0,
            top_words=top_words or 0,
            min_score=min_score,
        )
        return PhotoDescription.of(self.stub.DescribeImage(request))

    def index(
        self,
        paths: PathOrUrl | Iterable[PathOrUrl],
        *,
        tiling: Tiling = _DEFAULT_TILING,
        within: Area | None = None,
        collections: str | Iterable[str] = (),
        since: datetime | None = None,
        before: datetime | None = None,
        layer: str = "",
        resolution: str | float | None = None,
        date: str | int | date | None = None,
        captions: Mapping[str, Sequence[str]] | None = None,
        metadata: Mapping[str, str] | None = None,
        shard: Shard = _EVERYTHING,
        prune: bool = False,
        dry_run: bool = False,
        progress: "Progress | None" = None,
        workers: "Cluster | None" = None,
    ) -> "IndexReport":
        """Adds the new and changed images in these files, folders, URLs, STAC catalogs and map services, read here.

        `captions` maps paths, or their last parts, to your own captions. `metadata` is added to every source.
        `shard` takes one share of the images, by a hash of their paths. `collections`, `since` and `before` choose
        among the items of a STAC catalog or API, as `within` does too. A time with no zone is in UTC.
        A map service needs `within`, and takes a `layer` and a `resolution` such as "0.3m". `date`, such as
        "2022-06-11", is for imagery that has none.
        `workers`, such as a Ray cluster's, read and caption the tiles in place of this process and the server.
        """
        since, before = (time and time.replace(tzinfo=time.tzinfo or UTC) for time in (since, before))
        area = None if within is None else as_area(within)
        metres = None if resolution is None else metres_a_pixel(resolution)
        taken = None if date is None else period(str(date))[0].astimezone(UTC)
        search = Search(tuple(_several(collections)), area, since, before, layer, metres, taken)
        return self._indexing(progress, workers, dry_run).paths(
            list(map(os.fspath, _several(paths))), tiling, search, captions, metadata, shard, prune=prune
        )

    def index_from(
        self,
        other: "Client",
        *,
        dry_run: bool = False,
        progress: "Progress | None" = None,
        workers: "Cluster | None" = None,
    ) -> "IndexReport":
        """Brings all that another archive holds, as for a new model, with the same windows and item ids.

        Files are read again. Uploads, and files that are out of reach, are made from the other archive's previews.
        """
        with needing(_FILES):
            from skycaption.ingest.inventory import Inventory
            from skycaption.runtime.archive import ArchiveFolder
            from skycaption.runtime.home import write_private

        if self.archive and other.archive and not dry_run:
            Inventory(self.stub, "").create()
            folder = ArchiveFolder(self.archive)
            # An item's id is made from its namespace too, so a new archive takes the other's.
            if folder.catalog.is_file() and next(self.sources(), None) is None:
                with disk_errors():
                    write_private(folder.namespace, f"{ArchiveFolder(other.archive).owner_namespace()}\n")
        return self._indexing(progress, workers, dry_run).archive(Inventory(other.stub, other.namespace))

    def add(
        self,
        image: bytes | PathOrUrl,
        *,
        id: str = "",
        metadata: Mapping[str, str] | None = None,
        captions: Iterable[str] | None = None,
        namespace: str = "",
    ) -> Source:
        """Uploads one JPEG, PNG or WebP, or replaces the source of that id. It is searchable when this returns."""
        with disk_errors():
            file = image if isinstance(image, bytes) else Path(image).read_bytes()
        request = pb.AddImageRequest(file=file, id=id, namespace=namespace, **_annotations(metadata, captions))
        return Source.of(self.stub.AddImage(request).source)

    def get(self, id: str, *, namespace: str = "") -> Source:
        """One source. Its id is a hit's `source`. The namespace is needed only if several have that id."""
        request = pb.GetSourceRequest(source=archive_pb2.SourceRef(id=id, namespace=namespace))
        return Source.of(self.stub.GetSource(request).source)

    def update(
        self,
        id: str,
        *,
        metadata: Mapping[str, str] | None = None,
        captions: Iterable[str] | None = None,
        namespace: str = "",
    ) -> Source:
        """Replaces a source's metadata or supplied captions. What is None stays."""
        source = archive_pb2.SourceRef(id=id, namespace=namespace)
        request = pb.UpdateSourceRequest(source=source, **_annotations(metadata, captions))
        return Source.of(self.stub.UpdateSource(request).source)

    def delete(self, *sources: str | Source, namespace: str = "") -> list[Source]:
        """Deletes sources and their items, never files, and returns those that existed."""
        references = [
            archive_pb2.SourceRef(id=each, namespace=namespace)
            if isinstance(each, str)
            else archive_pb2.SourceRef(id=each.id, namespace=each.namespace)
            for each in sources
        ]
        requests = (pb.DeleteSourcesRequest(sources=chunk) for chunk in chunks(references, limits.SOURCES_PER_CALL))
        return [Source.of(source) for request in requests for source in self.stub.DeleteSources(request).deleted]

    def sources(self, filter: Filter = _NO_FILTER) -> Iterator[Source]:
        return map(Source.of, listed(self.stub.ListSources, pb.ListSourcesRequest(filter=filter.message()), "sources"))

    def items(self, filter: Filter = _NO_FILTER, *, vectors: bool = False, previews: bool = False) -> Iterator[Item]:
        parts = archive_pb2.ItemParts(vector=vectors, preview=previews)
        request = pb.ListItemsRequest(filter=filter.message(), parts=parts)
        return map(Item.of, listed(self.stub.ListItems, request, "items"))

    def get_items(self, ids: Iterable[str], *, vectors: bool = False, previews: bool = False) -> list[Item]:
        """Those of the items that exist, in order. A preview is a small JPEG."""
        parts = archive_pb2.ItemParts(vector=vectors, preview=previews)
        requests = (pb.GetItemsRequest(ids=chunk, parts=parts) for chunk in chunks(_several(ids), _ITEMS_AT_ONCE))
        return [Item.of(item) for request in requests for item in self.stub.GetItems(request).items]

    def status(self) -> Status:
        return Status.of(self.stub.GetStatus(pb.GetStatusRequest()).status)

    def tiles_a_second(self) -> float:
        """How fast the captioner was when this user last indexed here, or else a guess."""
        with needing(_FILES):
            from skycaption.ingest import speed

        return speed.remembered_rate(f"{self._server} {self.status().fingerprint}") or speed.guessed_rate()

    def _indexing(self, progress: "Progress | None", workers: "Cluster | None", dry_run: bool) -> "Indexing":
        with needing(_FILES):
            from skycaption.ingest.indexing import Indexing
            from skycaption.ingest.inventory import Inventory
            from skycaption.ingest.pipeline.lanes import Route

        routing = self._routing or (lambda _: nullcontext(Route(self._connect)))
        inventory = Inventory(self.stub, self.namespace)
        return Indexing(inventory, self._server, progress, workers, routing, dry_run=dry_run)

    @property
    def _server(self) -> str:
        return "local" if self.archive else self.address


def _finder(given: Finder | PathOrUrl | None) -> Finder | None:
    return given if given is None or isinstance(given, Finder) else Finder.read(given)


def _polygons(given: object) -> "Polygons | None":
    if given is None:
        return None
    with needing(_FILES):
        from skycaption.zones.polygons import Polygons

    return Polygons.of(given)


def _launcher() -> Any:
    from importlib.metadata import entry_points

    for launcher in entry_points(group="skycaption.launchers", name="local"):
        return launcher.load()
    raise SkycaptionError(f"No services are installed here. Install {_FULL}, or give a server's address.")


def _own_token(address: str) -> str | None:
    # With the client's own dependencies alone there can be no `serve` here to find.
    with suppress(ModuleNotFoundError):
        from skycaption.runtime.discovery import find_token

        return find_token(address)
    return None


def _several(values: Any) -> list[Any]:
    """A lone string is one value, and not its letters."""
    return [values] if isinstance(values, str | bytes | os.PathLike) else list(values)


def _mode(mode: Mode | str | None) -> search_pb2.Mode.ValueType:
    if mode is None:
        return search_pb2.MODE_UNSPECIFIED
    if mode not in list(Mode):
        raise InvalidInputError(f"{mode!r} is not a mode. Use hybrid, wmd or visual.")
    return search_pb2.Mode.Value(f"MODE_{mode.upper()}")


def _annotations(metadata: Mapping[str, str] | None, captions: Iterable[str] | None) -> dict[str, Any]:
    if metadata and not all(isinstance(part, str) for entry in metadata.items() for part in entry):
        raise InvalidInputError("Metadata keys and values are text. Convert other values with str().")
    return {
        "metadata": None if metadata is None else archive_pb2.Metadata(entries=metadata),
        "captions": None if captions is None else archive_pb2.CaptionTexts(texts=_several(captions)),
    }
