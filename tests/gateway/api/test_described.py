"""Staging descriptions that the caller made."""

from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from captioner_svc.model import CaptionModel
from gateway.api.described import check_previews
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.errors import InvalidInputError, ModelMismatchError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.ingest.tiles import preview_of
from skycaption.model import ModelFolder
from skycaption.rpc import wire
from tests.support.pictures import picture, pixels

HASH, WINDOW = "a" * 64, archive.Window(width=64, height=64)


def request_for(model):
    folder = ModelFolder.open(model)
    description = wire.pack_description(CaptionModel(folder).describe([pixels(0)])[0])
    tile = pb.DescribedTile(content_hash=HASH, window=WINDOW, description=description, preview=preview_of(pixels(0)))
    return pb.StageDescriptionsRequest(fingerprint=folder.fingerprint, tiles=[tile])


def spoilt(good):
    """Each of the tile's parts, made wrong in each way: its path, and its new value."""
    own = good.description
    vector, traits, keys = wire.unpack_vector(own.vector), wire.unpack_vector(own.traits), list(own.cells.keys)
    caption = {"text": "boats", "kind": archive.CAPTION_KIND_SENTENCE, "weight": 1}
    changes = [
        *({"text": text} for text in ("", "?!", "a\0b", "a " * 300)),
        *({"kind": kind} for kind in (0, 99, archive.CAPTION_KIND_DETAIL)),
        *({"weight": weight} for weight in (0, 0.4, -1, 1e9, np.nan)),
        *({"confidence": chance} for chance in (-0.1, 2, np.nan)),
        *({"supplied": True}, {"where": bytes(99)}, {"kind": archive.CAPTION_KIND_SUMMARY, "weight": 0}),
    ]
    values = {
        "content_hash": ["", f"{HASH}:{HASH}"],
        "window.width": [0],
        "place.footprint": ["{", '{"type": "Point", "coordinates": [500, 0]}'],
        "preview": [b"", good.preview[:-200], picture(0), picture(0, 225, "JPEG"), good.preview + bytes(70_000)],
        "description.vector": [b"", own.vector[:-1], *map(wire.pack_vector, (vector * 2, vector * 0, vector * np.nan))],
        "description.traits": [own.traits * 2, *map(wire.pack_vector, (traits + 1e6, traits * np.nan))],
        "description.cells.side": [0, own.cells.side + 1],
        "description.cells.codes": [own.cells.codes[:-1], b"\x80" + own.cells.codes[1:]],
        "description.cells.keys": [keys[1:], [keys[1], *keys[1:]], [own.cells.side**2, *keys[1:]]],
        "description.captions": [[], [archive.Caption(**caption)] * 257]
        + [[archive.Caption(**caption | change)] for change in changes],
    }
    for path, wrong in values.items():
        for value in wrong:
            tile = part = pb.DescribedTile.FromString(good.SerializeToString())
            *parents, name = path.split(".")
            for parent in parents:
                part = getattr(part, parent)
            part.ClearField(name)
            part.MergeFrom(type(part)(**{name: value}))
            yield tile


def test_a_described_tile_is_searched_as_one_that_the_server_captioned(client, tiny):
    client.stub.StageDescriptions(request_for(tiny))
    publication = archive.Publication(source={"id": "theirs"}, version={"content_hash": HASH}, windows=[WINDOW])
    client.stub.PublishSources(pb.PublishSourcesRequest(publications=[publication]))
    client.add(picture(0), id="ours")
    first, second = client.search("a green forest")
    assert (first.score, first.captions, first.spots) == (second.score, second.captions, second.spots)


def test_another_model_or_any_wrong_part_is_refused_and_nothing_of_the_call_is_stored(client, tiny):
    client.add(picture(1))
    request = request_for(tiny)
    for fingerprint in ("", "0" * 32):
        with pytest.raises(ModelMismatchError):
            client.stub.StageDescriptions(pb.StageDescriptionsRequest(fingerprint=fingerprint, tiles=request.tiles))
    (good,) = request.tiles
    for tiles in [[good] * 257, *([good, tile] for tile in spoilt(good))]:
        with pytest.raises(InvalidInputError):
            client.stub.StageDescriptions(pb.StageDescriptionsRequest(fingerprint=request.fingerprint, tiles=tiles))
    with pytest.raises(InvalidInputError, match="preview"):
        client.stub.StageTiles(pb.StageTilesRequest(tiles=[{"content_hash": HASH, "window": WINDOW, "preview": b"no"}]))
    assert client.status().staged == 0


def test_a_preview_that_passes_by_anothers_header_can_be_decoded():
    random, good, passed = np.random.default_rng(0), preview_of(pixels(0)), 0
    for _ in range(400):
        damaged = np.frombuffer(good, np.uint8).copy()
        damaged[random.integers(len(good), size=3)] = random.choice([0, 255, 255, 0xD9, 0xC4, 77], size=3)
        with suppress(InvalidInputError):
            check_previews([good, damaged.tobytes()])
            Image.open(BytesIO(damaged.tobytes())).load()
            passed += 1
    assert 10 < passed < 390
