"""Plan, stage and publish, and the single calls that are made of them."""

import hashlib
from collections.abc import Sequence

from gateway.api.backends import Backends
from gateway.api.described import Shapes, check_places, check_previews
from gateway.api.examples import reading_upload
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import CaptionPicturesRequest
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.errors import ConflictError, InvalidInputError, ModelMismatchError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.ingest.tiles import (
    add_described,
    is_kept,
    pack_tile,
    pack_window,
    preview_of,
    split_hashes,
    unpack_window,
    version_hash,
)
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks, wire

_ATTEMPTS = 5
_UPLOAD_TILES_AT_ONCE = 32


def plan(backends: Backends, entries: Sequence[archive.PlanEntry]) -> Sequence[archive.PlanResult]:
    checks.count(entries, limits.SOURCES_PER_CALL, "sources")
    for entry in entries:
        checks.source(entry.source)
        if entry.content_hash or entry.windows:
            checks.content(entry.content_hash, entry.windows)
    return backends.matchers.any.Plan(matcher.PlanRequest(entries=entries)).results


def stage(backends: Backends, tiles: Sequence[pb.Tile]) -> int:
    """Returns the side of the model's square, or zero if it had nothing to caption."""
    checks.count(tiles, limits.TILES_PER_CALL, "tiles")
    for tile in tiles:
        for content_hash in split_hashes(tile.content_hash) if is_kept(tile) else [tile.content_hash]:
            checks.content(content_hash, [tile.window])
    check_places([tile.place for tile in tiles])
    check_previews(filter(None, (tile.preview for tile in tiles)))
    if kept := [
        matcher.DescribedTile(
            content_hash=tile.content_hash, window=tile.window, whole=tile.whole, place=tile.place, preview=tile.preview
        )
        for tile in filter(is_kept, tiles)
    ]:
        backends.matchers.any.Stage(matcher.StageRequest(tiles=kept, captions=backends.encode(())))
    new = [tile for tile in tiles if not is_kept(tile)]
    return _caption(backends, new) if new else 0


def stage_described(backends: Backends, shapes: Shapes, request: pb.StageDescriptionsRequest) -> None:
    tiles = request.tiles
    checks.count(tiles, limits.TILES_PER_CALL, "tiles")
    if request.fingerprint != backends.fingerprint:
        raise ModelMismatchError(
            f"The server runs model {backends.fingerprint}, and these descriptions are of "
            f"{request.fingerprint[:64]!r}. Caption the tiles with the server's model."
        )
    if not tiles:
        return
    for content_hash in {tile.content_hash for tile in tiles}:
        checks.content(content_hash, ())
    checks.windows(tile.window for tile in tiles)
    check_places([tile.place for tile in tiles])
    check_previews(tile.preview for tile in tiles)
    descriptions = [tile.description for tile in tiles]
    shapes.check(descriptions)
    _store(backends, tiles, descriptions)


def _caption(backends: Backends, tiles: Sequence[pb.Tile]) -> int:
    request = CaptionPicturesRequest()
    for tile in tiles:
        tile.preview = tile.preview or preview_of(wire.unpack_pixels(tile.pixels))
        request.pictures.add().CopyFrom(tile.pixels)
    reply = backends.captioner.CaptionPictures(request)
    _store(backends, tiles, reply.descriptions)
    return reply.side


def _store(
    backends: Backends, tiles: Sequence[pb.Tile | pb.DescribedTile], descriptions: Sequence[Description]
) -> None:
    captions = backends.encode(caption.text for description in descriptions for caption in description.captions)
    request = matcher.StageRequest(captions=captions)
    add_described(request.tiles, tiles, descriptions)
    backends.matchers.any.Stage(request)


def publish(backends: Backends, publications: Sequence[archive.Publication]) -> list[archive.PublishResult]:
    checks.count(publications, limits.SOURCES_PER_CALL, "sources")
    refusals = [_refusal(publication) for publication in publications]
    valid = [publication for publication, refusal in zip(publications, refusals, strict=True) if refusal is None]
    captions = backends.encode(text for publication in valid for text in publication.captions.texts)
    results = iter(backends.matchers.any.Publish(matcher.PublishRequest(publications=valid, captions=captions)).results)
    return [next(results) if refusal is None else refusal for refusal in refusals]


def add(backends: Backends, request: pb.AddImageRequest) -> archive.PublishResult:
    from skycaption.imagery import decode_image

    digest = hashlib.sha256(request.file).hexdigest()
    source = archive.SourceRef(id=request.id or f"upload-{digest[:32]}", namespace=request.namespace)
    version = archive.SourceVersion(content_hash=version_hash(digest, bands=None))
    publication = _publication(request, source)
    with reading_upload(), decode_image(request.file) as reader:
        windows = reader.windows()
        checks.count(windows, limits.TILES_PER_UPLOAD, "tiles of one upload")
        entry = archive.PlanEntry(source=source, content_hash=version.content_hash, windows=map(pack_window, windows))
        for _ in range(_ATTEMPTS):
            (planned,) = plan(backends, [entry])
            missing, empty = list(map(unpack_window, planned.missing)), set()
            for start in range(0, len(missing), _UPLOAD_TILES_AT_ONCE):
                tiles = {window: reader.read(window) for window in missing[start : start + _UPLOAD_TILES_AT_ONCE]}
                empty |= {window for window, tile in tiles.items() if tile is None}
                stage(backends, [pack_tile(tile, version.content_hash, reader.size) for tile in tiles.values() if tile])
            kept = [pack_window(window) for window in windows if window not in empty]
            if result := _try_publish(backends, publication, version, planned.revision, kept):
                return result
    raise _contended(source)


def update(backends: Backends, request: pb.UpdateSourceRequest) -> archive.Source:
    publication = _publication(request, request.source)
    for _ in range(_ATTEMPTS):
        stored = backends.matchers.any.GetSource(matcher.GetSourceRequest(source=request.source)).source
        publication.source.namespace = stored.namespace
        if result := _try_publish(backends, publication, stored.version, stored.revision, []):
            return result.source
    raise _contended(request.source)


def _publication(
    request: pb.AddImageRequest | pb.UpdateSourceRequest, source: archive.SourceRef
) -> archive.Publication:
    checks.source(source)
    checks.annotations(request.metadata, request.captions)
    return archive.Publication(
        source=source,
        metadata=request.metadata if request.HasField("metadata") else None,
        captions=request.captions if request.HasField("captions") else None,
    )


def _try_publish(
    backends: Backends,
    annotated: archive.Publication,
    version: archive.SourceVersion,
    revision: int,
    windows: Sequence[archive.Window],
) -> archive.PublishResult | None:
    publication = archive.Publication(version=version, expected_revision=revision, windows=windows)
    publication.MergeFrom(annotated)
    (result,) = publish(backends, [publication])
    return None if result.outcome == archive.OUTCOME_CONFLICT else result


def _contended(source: archive.SourceRef) -> ConflictError:
    return ConflictError(f"{source.id!r} keeps being changed by someone else. Try again.")


def _refusal(publication: archive.Publication) -> archive.PublishResult | None:
    try:
        checks.publication(publication)
    except InvalidInputError as error:
        return archive.PublishResult(outcome=archive.OUTCOME_REFUSED, reason=str(error))
    return None
